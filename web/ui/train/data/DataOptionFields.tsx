// How the user's files are read. Everything starts as "worked out", and only what the user sets is passed on.
import type { DataFiles, DataOptions, DataSummary } from "../../../api";
import type { Failure } from "../../../api/errors";
import { Field, SelectField } from "../../kit";
import { NumberField } from "../NumberField";

const AUTOMATIC = "Automatic";

/** For each option: its values, by what the page calls them. */
const CHOICES = {
  scaling: { Standardise: "standard", "From 0 to 1": "minmax", None: "none" },
  missing: { "Are an error": "error", "Drop the row": "drop", "Take the mean": "mean" },
  header: { "Names the columns": true, "Is data": false },
  delimiter: { Comma: ",", Semicolon: ";", Tab: "\t", Bar: "|", Spaces: " " },
  decimal: { "Point (1.5)": ".", "Comma (1,5)": "," },
} as const satisfies { [Key in keyof DataOptions]: Record<string, DataOptions[Key]> };

interface Props {
  files: DataFiles;
  summary: DataSummary | undefined;
  error: Failure | undefined;
  onChange: (change: DataOptions) => void;
}

/** Text that is passed on when it is finished, since each change reads the files again. */
function TextOption(props: { label: string; value: string; onChange: (text: string) => void }) {
  return (
    <Field label={props.label}>
      {(id) => (
        <input
          id={id}
          type="text"
          placeholder={AUTOMATIC}
          defaultValue={props.value}
          onChange={(event) => props.onChange(event.currentTarget.value.trim())}
        />
      )}
    </Field>
  );
}

export function DataOptionFields({ files, summary, error, onChange }: Props) {
  const select = (label: string, option: keyof typeof CHOICES) => {
    const values: Record<string, unknown> = CHOICES[option];
    const current = files[option] ?? (option === "scaling" ? summary?.scaling : undefined);
    return (
      <SelectField
        label={label}
        options={[AUTOMATIC, ...Object.keys(values)].map((name) => ({ value: name, label: name }))}
        value={Object.keys(values).find((name) => values[name] === current) ?? AUTOMATIC}
        onChange={(name) => onChange({ [option]: values[name] })}
      />
    );
  };
  const share = (label: string, option: "devFraction" | "testFraction", usual: number) => (
    <NumberField
      label={label}
      real
      max={90}
      value={Number(((files[option] ?? usual) * 100).toPrecision(6))}
      onChange={(percent) => onChange({ [option]: percent / 100 })}
    />
  );
  const columns = summary?.columns.map(({ name }) => ({ value: name, label: name }));
  const given = summary?.given ?? files;
  const isTable = !columns || columns.length > 0;
  return (
    <>
      <div class="train-fields">
        {summary && columns?.length ? (
          <SelectField
            label="Label column"
            options={columns}
            value={summary.label}
            onChange={(label) => onChange({ label, ignore: files.ignore?.filter((name) => name !== label) })}
          />
        ) : (
          isTable && (
            <TextOption
              label="Label column"
              value={files.label ?? ""}
              onChange={(label) => onChange({ label: label || undefined })}
            />
          )
        )}
        {select("Feature scaling", "scaling")}
        {!given.dev && share("Dev share (%)", "devFraction", 0.1)}
        {!given.test && share("Test share (%)", "testFraction", given.dev ? 0 : 0.1)}
        {!(given.dev && given.test) && (
          <NumberField
            label="Split seed"
            value={files.splitSeed ?? 0}
            onChange={(splitSeed) => onChange({ splitSeed })}
          />
        )}
      </div>
      <details open={Boolean(error)}>
        <summary class="muted">How the files are read</summary>
        <div class="train-fields">
          {isTable && (
            <>
              {select("First row", "header")}
              {select("Separator", "delimiter")}
              {select("Decimal mark", "decimal")}
              {select("Empty cells", "missing")}
            </>
          )}
          <TextOption
            label="Shape (as 1x28x28)"
            value={files.shape?.join("x") ?? ""}
            onChange={(text) => onChange({ shape: text.match(/\d+/g)?.map(Number) })}
          />
        </div>
      </details>
    </>
  );
}
