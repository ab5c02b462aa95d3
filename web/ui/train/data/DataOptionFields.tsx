// How the user's files are read. Everything starts as worked out, and only what the user sets is passed on.
import type { DataOptions, PictureRecipe } from "../../../api";
import { SelectField } from "../../kit";
import { NumberField } from "../NumberField";
import { ChoiceOption, ListOption, type OptionProps, TextOption } from "./option-fields";

const TASKS = { Classes: "classes", "Yes or no": "labels", Numbers: "numbers", "The input itself": "input" } as const;
const SCALINGS = { Standardise: "standard", "From 0 to 1": "minmax", None: "none" } as const;
const INTERPOLATIONS = { Bilinear: "bilinear", Bicubic: "bicubic", Nearest: "nearest" } as const;
const FITS = { "Cut the sides": false, Stretch: true };
const ROW_KINDS = [
  { value: "examples", label: "Examples" },
  { value: "series", label: "A series" },
] as const;

/** For each option of a table: its field's label, and its values by what the page calls them. */
const TABLE_OPTIONS = {
  header: ["First row", { "Names the columns": true, "Is data": false }],
  delimiter: ["Separator", { Comma: ",", Semicolon: ";", Tab: "\t", Bar: "|", Spaces: " " }],
  decimal: ["Decimal mark", { "Point (1.5)": ".", "Comma (1,5)": "," }],
  missing: ["Empty cells", { "Are an error": "error", "Drop the row": "drop", "Take the mean": "mean" }],
} as const satisfies { [Key in keyof DataOptions]: [string, Record<string, DataOptions[Key]>] };

const FIRST_WINDOW = 12;
/** A model with more classes has them in its file. */
const MOST_LISTED_CLASSES = 1000;

/** Until a reading has succeeded, the files could be a table unless they come from folders. */
function mayBeTable({ files, summary }: OptionProps): boolean {
  const fromFolders = (file: File) => (file.webkitRelativePath || file.name).includes("/") || /\.zip$/i.test(file.name);
  return summary ? summary.source === "table" : !files.train.every(fromFolders);
}

/** Another label has its own task and classes. */
export function withLabel(label: DataOptions["label"], { ignore }: DataOptions): DataOptions {
  return {
    label,
    task: undefined,
    classes: undefined,
    ignore: ignore?.filter((name) => ![label].flat().includes(name)),
  };
}

function LabelField({ files, summary, onChange }: OptionProps) {
  const label = files.label === undefined ? summary?.label : [files.label].flat().join(", ");
  const choose = (name: string | undefined) => onChange(withLabel(name, files));
  if (!summary) return <TextOption label="Label column" value={label} onChange={choose} />;
  const names = summary.columns.map(({ name }) => name);
  // Several labels, or none, are not among the columns.
  const current = names.includes(label ?? "") ? [] : [{ value: label ?? "", label: label || "None", disabled: true }];
  const options = [...current, ...names.map((name) => ({ value: name, label: name }))];
  return <SelectField label="Label column" options={options} value={label ?? ""} onChange={choose} />;
}

function SeriesFields({ files, summary, onChange }: OptionProps) {
  const window = files.window ?? summary?.window;
  return (
    <>
      <SelectField
        label="Rows are"
        options={ROW_KINDS}
        value={window === undefined ? "examples" : "series"}
        onChange={(kind) => onChange({ window: kind === "series" ? FIRST_WINDOW : undefined })}
      />
      {window !== undefined && (
        <NumberField label="Window (rows)" min={1} value={window} onChange={(rows) => onChange({ window: rows })} />
      )}
    </>
  );
}

function SplitFields({ files, summary, onChange }: OptionProps) {
  const given = summary?.given ?? files;
  const isRandom = (files.window ?? summary?.window) === undefined && !(given.dev && given.test);
  const share = (label: string, option: "devFraction" | "testFraction", usual: number) => (
    <NumberField
      label={label}
      real
      max={90}
      value={Number(((files[option] ?? usual) * 100).toPrecision(6))}
      onChange={(percent) => onChange({ [option]: percent / 100 })}
    />
  );
  return (
    <>
      {!given.dev && share("Dev share (%)", "devFraction", 0.1)}
      {!given.test && share("Test share (%)", "testFraction", given.dev ? 0 : 0.1)}
      {isRandom && (
        <NumberField
          label="Split seed"
          value={files.splitSeed ?? 0}
          onChange={(splitSeed) => onChange({ splitSeed })}
        />
      )}
    </>
  );
}

function SizeFields({ files, summary, onChange, recipe }: OptionProps & { recipe: PictureRecipe }) {
  const [channels = 3, rows = 1, columns = 1] = files.shape ?? summary?.shape ?? [];
  // A square stays a square.
  const setRows = (side: number) => onChange({ shape: [channels, side, rows === columns ? side : columns] });
  return (
    <>
      <NumberField label="Height (pixels)" min={1} max={2048} value={rows} onChange={setRows} />
      <NumberField
        label="Width (pixels)"
        min={1}
        max={2048}
        value={columns}
        onChange={(side) => onChange({ shape: [channels, rows, side] })}
      />
      <NumberField
        label="Middle kept (%)"
        real
        min={25}
        max={100}
        value={Number(((files.cropFraction ?? recipe.cropFraction) * 100).toPrecision(4))}
        onChange={(percent) => onChange({ cropFraction: percent / 100 })}
      />
    </>
  );
}

/** The options that most data needs a look at. */
export function DataOptionFields(props: OptionProps) {
  const { files, summary, onChange } = props;
  const isTable = mayBeTable(props);
  return (
    <div class="train-fields">
      {isTable && <LabelField {...props} />}
      <ChoiceOption
        label="Task"
        choices={TASKS}
        value={files.task ?? summary?.task}
        onChange={(task) => onChange({ task })}
      />
      {isTable && <SeriesFields {...props} />}
      {summary?.picture && <SizeFields {...props} recipe={summary.picture} />}
      <SplitFields {...props} />
    </div>
  );
}

function PictureOptions({ files, summary, onChange, recipe }: OptionProps & { recipe: PictureRecipe }) {
  const [channels, ...size] = files.shape ?? summary?.shape ?? [];
  return (
    <>
      <ChoiceOption
        label="Colour"
        choices={{ Colour: 3, Grey: 1 }}
        value={channels}
        onChange={(chosen) => onChange({ shape: chosen === undefined ? undefined : [chosen, ...size] })}
      />
      <ChoiceOption
        label="Proportions"
        choices={FITS}
        value={files.stretch ?? recipe.stretch}
        onChange={(stretch) => onChange({ stretch })}
      />
      <ChoiceOption
        label="Resizing"
        choices={INTERPOLATIONS}
        value={files.interpolation ?? recipe.interpolation}
        onChange={(interpolation) => onChange({ interpolation })}
      />
    </>
  );
}

/** The options that few files need. */
export function ReadingOptions({ isOpen, ...props }: OptionProps & { isOpen: boolean }) {
  const { files, summary, onChange } = props;
  const classes = files.classes ?? (summary?.task === "classes" ? summary.classes.map(({ name }) => name) : []);
  const mayHaveClasses = classes.length > 0 || !summary;
  return (
    <details open={isOpen}>
      <summary class="muted">How the files are read</summary>
      <div class="train-fields">
        {mayBeTable(props) &&
          Object.entries(TABLE_OPTIONS).map(([option, [label, choices]]) => (
            <ChoiceOption<unknown>
              key={option}
              label={label}
              choices={choices}
              value={files[option as keyof typeof TABLE_OPTIONS]}
              onChange={(value) => onChange({ [option]: value })}
            />
          ))}
        <ChoiceOption
          label="Feature scaling"
          choices={SCALINGS}
          value={files.scaling}
          onChange={(scaling) => onChange({ scaling })}
        />
        {summary?.picture ? (
          <PictureOptions {...props} recipe={summary.picture} />
        ) : (
          <TextOption
            label="Shape (1x28x28)"
            value={files.shape?.join("x")}
            onChange={(text) => onChange({ shape: text?.match(/\d+/g)?.map(Number) })}
          />
        )}
        {mayHaveClasses && classes.length <= MOST_LISTED_CLASSES && (
          <ListOption label="Order of the classes" value={classes} onChange={(order) => onChange({ classes: order })} />
        )}
      </div>
    </details>
  );
}
