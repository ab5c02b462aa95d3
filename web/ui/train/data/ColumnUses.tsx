// What each column of a table is used for.
import { useState } from "preact/hooks";
import type { DataColumn, DataFiles, DataOptions, DataSummary } from "../../../api";
import { SelectField } from "../../kit";
import { isImage } from "../ExampleImage";
import { withLabel } from "./DataOptionFields";
import { ListOption, type OptionProps } from "./option-fields";

const USES = [
  { value: "feature", label: "Input" },
  { value: "one-hot", label: "One-hot" },
  { value: "number", label: "One number" },
  { value: "label", label: "Label" },
  { value: "ignored", label: "Left out" },
] as const;
const TIME = { value: "time", label: "Time" } as const;

type Use = (typeof USES)[number]["value"] | "time";

const labelsOf = (files: DataFiles, summary: DataSummary): string[] => [files.label ?? summary.labels].flat();

/** The user's choice comes first, since the summary can be from before it. */
function currentUse({ name, use }: DataColumn, files: DataFiles, summary: DataSummary): Use {
  const encoding = files.encode?.[name];
  if (labelsOf(files, summary).includes(name)) return "label";
  if (files.ignore?.includes(name)) return "ignored";
  if (encoding) return Array.isArray(encoding) ? "number" : encoding;
  return use === "label" ? "feature" : use;
}

function withUse(name: string, use: Use, files: DataFiles, summary: DataSummary): DataOptions {
  const without = (names: string[]) => names.filter((other) => other !== name);
  const ignored = summary.columns.filter((column) => currentUse(column, files, summary) === "ignored");
  const ignore = without(ignored.map((column) => column.name));
  const encodings = Object.entries(files.encode ?? {}).filter(([other]) => other !== name);
  if (use === "ignored") ignore.push(name);
  if (use === "one-hot" || use === "number") encodings.push([name, use]);
  const change = { ignore, encode: encodings.length > 0 ? Object.fromEntries(encodings) : undefined };

  const before = labelsOf(files, summary);
  const labels = use === "label" ? [...without(before), name] : without(before);
  // Naming the label keeps another column from being taken for it.
  const label = labels.length > 1 ? labels : labels[0];
  return labels.length === before.length ? { ...change, label } : { ...withLabel(label, files), ...change };
}

export function ColumnUses({ files, summary, onChange }: OptionProps & { summary: DataSummary }) {
  // A wide table has thousands of columns, which are drawn only on request.
  const [isOpen, setOpen] = useState(false);
  const { columns } = summary;
  if (columns.length === 0 || isImage(summary.shape)) return null;
  const used = columns.filter(({ use }) => use !== "ignored");
  const numbered = columns.filter((column) => currentUse(column, files, summary) === "number");
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="muted">
        Columns in use: {used.length} of {columns.length}
      </summary>
      {isOpen && (
        <div class="data-columns">
          {columns.map((column) => (
            <SelectField<Use>
              key={column.name}
              label={column.name}
              options={column.use === "time" ? [TIME, ...USES.slice(-1)] : USES}
              value={currentUse(column, files, summary)}
              onChange={(use) => onChange(withUse(column.name, use, files, summary))}
            />
          ))}
          {numbered.map(({ name, categories }) => (
            <ListOption
              key={`order of ${name}`}
              label={`Values of ${name}`}
              value={Array.isArray(files.encode?.[name]) ? files.encode[name] : categories}
              onChange={(values) => onChange({ encode: { ...files.encode, [name]: values ?? "number" } })}
            />
          ))}
        </div>
      )}
    </details>
  );
}
