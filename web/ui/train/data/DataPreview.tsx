// What was understood of a data set: its task, sizes, classes, first examples and what was left out.
import type { DataSummary, SkippedFile } from "../../../api";
import { Badge, formatCount, formatNumber, formatShape, Notice, plural } from "../../kit";
import { ExampleImage, isImage } from "../ExampleImage";
import { FirstRows } from "./FirstRows";

const MOST_OUTPUTS = 30;
const MOST_SKIPPED = 200;

function describeExample({ shape, window }: DataSummary): string {
  const [first = 0, second = 0] = shape;
  if (window) return `Windows of ${plural(window, "row")} with ${plural(second || 1, "feature")}`;
  if (shape.length === 1) return plural(first, "feature");
  if (shape.length === 2) return `${plural(first, "step")} of ${plural(second, "feature")}`;
  return `${formatShape(shape)} ${isImage(shape) ? "images" : "arrays"}`;
}

function describeTask({ task, classes, targetShape }: DataSummary): string {
  const values = targetShape.reduce((count, length) => count * length, 1);
  switch (task) {
    case "classes":
      return `${formatCount(classes.length)} classes${values > 1 ? ` at each of ${formatCount(values)} positions` : ""}`;
    case "labels":
      return plural(values, "yes-or-no label");
    case "numbers":
      return `${plural(values, "number")} to predict`;
    case "input":
      return "to be reproduced";
  }
}

export function describeSizes(summary: DataSummary): string {
  const sets = Object.entries(summary.sizes).filter(([, size]) => size > 0);
  const counts = sets.map(([set, size]) => `${formatCount(size)} ${set}`).join(", ");
  return `${describeExample(summary)}, ${describeTask(summary)}. ${counts}.`;
}

/** Each class with its training examples, or each number with its range. */
function Outputs({ summary: { task, classes, targets } }: { summary: DataSummary }) {
  const outputs = [
    ...classes.map(({ name, train }) => ({ name, detail: `×${formatCount(train)}` })),
    ...targets.map(({ name, min, max }) => ({
      name,
      detail: `from ${formatNumber(min, 7)} to ${formatNumber(max, 7)}`,
    })),
  ];
  if (outputs.length === 0) return null;
  const label = task === "numbers" ? "Numbers to predict, with their ranges" : "Classes, with their training examples";
  return (
    <ul class="plain-list row data-classes" aria-label={label}>
      {outputs.slice(0, MOST_OUTPUTS).map(({ name, detail }) => (
        <li key={name}>
          <Badge>
            <span class="truncate">{name}</span> <span class="class-count">{detail}</span>
          </Badge>
        </li>
      ))}
      {outputs.length > MOST_OUTPUTS && (
        <li class="muted small">and {formatCount(outputs.length - MOST_OUTPUTS)} more</li>
      )}
    </ul>
  );
}

function Thumbnails({ summary: { preview, previewShape, source } }: { summary: DataSummary }) {
  return (
    <div class={`examples ${source === "pictures" ? "data-photos" : ""}`}>
      {preview.map(({ label, values }) => (
        <figure key={values}>
          <ExampleImage values={values} shape={previewShape} label={label ? `An example of ${label}` : "An example"} />
          <figcaption class="truncate">{label}</figcaption>
        </figure>
      ))}
    </div>
  );
}

function Skipped({ files }: { files: SkippedFile[] }) {
  return (
    <Notice tone="warn">
      <details open={files.length <= 3}>
        <summary>{plural(files.length, "picture")} cannot be used, and will be skipped</summary>
        <ul class="small data-notes data-skipped">
          {files.slice(0, MOST_SKIPPED).map(({ file, reason }) => (
            <li key={file}>
              {file}: {reason}
            </li>
          ))}
          {files.length > MOST_SKIPPED && <li>And {formatCount(files.length - MOST_SKIPPED)} more.</li>}
        </ul>
      </details>
    </Notice>
  );
}

export function DataPreview({ summary }: { summary: DataSummary }) {
  const { shape, skipped, notes } = summary;
  return (
    <section class="stack" aria-label="Preview">
      <strong>{describeSizes(summary)}</strong>
      <Outputs summary={summary} />
      {isImage(shape) && <Thumbnails summary={summary} />}
      {shape.length <= 2 && <FirstRows summary={summary} />}
      {skipped.length > 0 && <Skipped files={skipped} />}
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
