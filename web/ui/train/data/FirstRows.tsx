// The first examples of a table, a series or an array, with the scaling of each feature.
import type { DataSummary } from "../../../api";
import { formatNumber, plural } from "../../kit";

const MOST_FEATURES = 16;
const MOST_ROWS = 5;

interface Row {
  title: string;
  values: number[];
}

/** A sequence shows the last steps of its first example, and then what they are to predict. */
function rowsOf({ shape, preview, window }: DataSummary): Row[] {
  const [steps = 0, width = 0] = shape;
  const [first] = preview;
  if (shape.length !== 2 || !first)
    return preview.slice(0, MOST_ROWS).map(({ label, values }) => ({ title: label, values }));
  const shown = Array.from({ length: steps }, (_, step) => step).slice(1 - MOST_ROWS);
  const rows = shown.map((step) => ({
    title: `${window ? "Row" : "Step"} ${step + 1}`,
    values: first.values.slice(step * width, (step + 1) * width),
  }));
  return first.label ? [...rows, { title: `To predict: ${first.label}`, values: [] }] : rows;
}

function heading({ shape, label, task }: DataSummary): string {
  if (shape.length === 2) return "First example";
  if (task === "input") return "No label";
  return label.toLowerCase() === "label" ? label : `${label} (label)`;
}

export function FirstRows({ summary }: { summary: DataSummary }) {
  const features = summary.features.slice(0, MOST_FEATURES);
  const others = summary.features.length - features.length;
  const row = ({ title, values }: Row, index: number) => (
    <tr key={index}>
      <th scope="row">{title}</th>
      {features.map(({ name }, column) => (
        <td key={name} class="right">
          {values.length > 0 && formatNumber(values[column])}
        </td>
      ))}
    </tr>
  );
  const scaling = [
    { title: "Scaling: minus", values: features.map(({ offset }) => offset) },
    { title: "then divided by", values: features.map(({ scale }) => scale) },
  ];
  return (
    <section class="data-table" aria-label="First rows" tabIndex={0}>
      <table class="table">
        {others > 0 && <caption class="muted small">And {plural(others, "more feature")}.</caption>}
        <thead>
          <tr>
            <th>{heading(summary)}</th>
            {features.map(({ name }) => (
              <th key={name} class="right">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{rowsOf(summary).map(row)}</tbody>
        {summary.scaling !== "none" && <tfoot class="muted">{scaling.map(row)}</tfoot>}
      </table>
    </section>
  );
}
