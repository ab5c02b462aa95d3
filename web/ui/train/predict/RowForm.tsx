// One row of a table to type in, or the last rows of a series.
import { useState } from "preact/hooks";
import type { DataSummary, InputForm } from "../../../api";
import { Button, formatNumber, Notice, plural, SelectField, TextField } from "../../kit";

type FormField = InputForm["fields"][number];

interface Props {
  form: InputForm;
  /** Where the training data is at hand, it gives the examples. */
  data: DataSummary;
  onRows: (rows: string[][]) => void;
}

/** Commas also part the values of a series, unless they stand between digits alone, as decimal commas do. */
const SERIES_SEPARATOR = /[,;]?\s+|;/;

function splitSeries(text: string, window: number): string[] {
  const values = text.trim().split(SERIES_SEPARATOR);
  const byCommas = text.trim().split(",");
  return values.length === 1 && byCommas.length === window ? byCommas : values;
}

/** The first window of the training data, as it would be typed. Only for a series of plain numbers. */
function firstWindow(fields: FormField[], { features, preview }: DataSummary): string[] | undefined {
  const values = preview[0]?.values;
  const arePlain = fields.every(({ name, categories }, at) => features[at]?.name === name && categories.length === 0);
  if (!values || !arePlain || features.length !== fields.length) return undefined;
  const column = (at: number) => values.filter((_, position) => position % fields.length === at);
  return fields.map((_, at) =>
    column(at)
      .map((value) => Number(value.toPrecision(7)))
      .join(" "),
  );
}

export function RowForm({ form: { fields, window }, data, onRows }: Props) {
  const example = window === undefined ? undefined : firstWindow(fields, data);
  const [typed, setTyped] = useState<Record<number, string>>({});
  const [problem, setProblem] = useState<string>();
  const isChoice = ({ categories }: FormField) => categories.length > 0 && window === undefined;
  const cells = fields.map((field, at) => typed[at] ?? (isChoice(field) ? (field.categories[0] ?? "") : ""));

  const submit = (event: Event) => {
    event.preventDefault();
    setProblem(undefined);
    const empty = fields.find(({ optional }, at) => !optional && cells[at]?.trim() === "");
    if (empty) return setProblem(`Fill in ${empty.name}.`);
    if (window === undefined) return onRows([cells]);
    const columns = cells.map((cell) => splitSeries(cell, window));
    const short = columns.findIndex((column) => column.length !== window);
    if (short >= 0) {
      const given = plural(columns[short]?.length ?? 0, "value");
      return setProblem(`${fields[short]?.name} has ${given}, but needs ${window}, with spaces between them.`);
    }
    onRows(Array.from({ length: window }, (_, row) => columns.map((column) => column[row] ?? "")));
  };
  const exampleOf = ({ name, length }: FormField) => {
    if (window !== undefined) return `the last ${window}, oldest first`;
    if (length > 1) return `${length} numbers`;
    const mean = data.features.find((feature) => feature.name === name)?.mean;
    return mean === undefined ? undefined : `e.g. ${formatNumber(mean, 3)}`;
  };
  const control = (field: FormField, at: number) => {
    const shared = {
      label: field.name,
      value: cells[at] ?? "",
      onChange: (text: string) => setTyped({ ...typed, [at]: text }),
    };
    if (isChoice(field)) {
      return <SelectField key={at} {...shared} options={field.categories.map((value) => ({ value, label: value }))} />;
    }
    const isLong = window !== undefined || field.length > 1;
    return <TextField key={at} {...shared} class={isLong ? "whole-row" : ""} placeholder={exampleOf(field)} />;
  };
  return (
    <form class="train-fields predict-row" onSubmit={submit}>
      {fields.map(control)}
      <Button type="submit" variant="primary">
        Predict
      </Button>
      {example && <Button onClick={() => setTyped({ ...example })}>Use an example</Button>}
      {problem && (
        <div class="whole-row">
          <Notice tone="bad">{problem}</Notice>
        </div>
      )}
    </form>
  );
}
