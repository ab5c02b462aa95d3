// What was understood of a data set: its sizes, classes, first examples and feature scaling.
import type { DataSummary } from "../../../api";
import { Badge, Checkbox, formatCount, formatNumber, formatShape, plural } from "../../kit";
import { ExampleImage, isImage } from "../ExampleImage";

const MOST_CLASSES = 30;
const MOST_FEATURES = 16;
const MOST_ROWS = 5;

export function describeSizes({ sizes, shape, classes }: DataSummary): string {
  const sets = Object.entries(sizes).filter(([, size]) => size > 0);
  const example = isImage(shape) ? `${formatShape(shape)} images` : plural(shape[0] ?? 0, "feature");
  const counts = sets.map(([set, size]) => `${formatCount(size)} ${set}`).join(", ");
  return `${example}, ${formatCount(classes.length)} classes. ${counts}.`;
}

function Table({ summary }: { summary: DataSummary }) {
  const features = summary.features.slice(0, MOST_FEATURES);
  const row = (title: string, values: (number | undefined)[], key = title) => (
    <tr key={key}>
      <th scope="row">{title}</th>
      {features.map(({ name }, index) => (
        <td key={name} class="right">
          {formatNumber(values[index])}
        </td>
      ))}
    </tr>
  );
  const others = summary.features.length - features.length;
  return (
    <section class="data-table" aria-label="First rows" tabIndex={0}>
      <table class="table">
        {others > 0 && <caption class="muted small">And {plural(others, "more feature")}.</caption>}
        <thead>
          <tr>
            <th>{summary.label.toLowerCase() === "label" ? summary.label : `${summary.label} (label)`}</th>
            {features.map(({ name }) => (
              <th key={name} class="right">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{summary.preview.slice(0, MOST_ROWS).map(({ label, values }, at) => row(label, values, `${at}`))}</tbody>
        {summary.scaling !== "none" && (
          <tfoot class="muted">
            {row(
              "Scaling: minus",
              features.map(({ offset }) => offset),
            )}
            {row(
              "then divided by",
              features.map(({ scale }) => scale),
            )}
          </tfoot>
        )}
      </table>
    </section>
  );
}

function Columns({ summary, onIgnore }: { summary: DataSummary; onIgnore: (columns: string[]) => void }) {
  const columns = summary.columns.filter(({ use }) => use !== "label");
  const ignored = columns.filter(({ use }) => use === "ignored").map(({ name }) => name);
  return (
    <details>
      <summary class="muted">
        Columns in use: {columns.length - ignored.length} of {columns.length}
      </summary>
      <div class="row data-columns">
        {columns.map(({ name, use }) => (
          <Checkbox
            key={name}
            label={name}
            value={use === "feature"}
            onChange={(isUsed) => onIgnore(isUsed ? ignored.filter((other) => other !== name) : [...ignored, name])}
          />
        ))}
      </div>
    </details>
  );
}

export function DataPreview({ summary, onIgnore }: { summary: DataSummary; onIgnore?: (columns: string[]) => void }) {
  const { classes, shape, preview, notes } = summary;
  return (
    <section class="stack" aria-label="Preview">
      <strong>{describeSizes(summary)}</strong>
      <ul class="plain-list row data-classes" aria-label="Classes, with their training examples">
        {classes.slice(0, MOST_CLASSES).map(({ name, train }) => (
          <li key={name}>
            <Badge>
              <span class="truncate">{name}</span> <span class="class-count">×{formatCount(train)}</span>
            </Badge>
          </li>
        ))}
        {classes.length > MOST_CLASSES && <li class="muted small">and {classes.length - MOST_CLASSES} more</li>}
      </ul>
      {isImage(shape) ? (
        <div class="examples">
          {preview.map(({ label, values }) => (
            <figure key={values}>
              <ExampleImage values={values} shape={shape} label={`An example of ${label}`} />
              <figcaption class="truncate">{label}</figcaption>
            </figure>
          ))}
        </div>
      ) : (
        <Table summary={summary} />
      )}
      {onIgnore && !isImage(shape) && summary.columns.length > 0 && <Columns summary={summary} onIgnore={onIgnore} />}
      {notes.length > 0 && (
        <ul class="muted small data-notes">
          {notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
    </section>
  );
}
