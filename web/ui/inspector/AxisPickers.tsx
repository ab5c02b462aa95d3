// Chooses the two axes that the heatmap and the grid show, and the position on all the others.
import { Field, formatCount, SelectField } from "../kit";

export interface Plane {
  rowAxis?: number;
  columnAxis?: number;
  /** The element that the grid starts at. Its other coordinates say which plane this is. */
  index: number[];
}

export const clamp = (value: number, lowest: number, highest: number) => Math.max(lowest, Math.min(highest, value));

/** The plane's rows and columns. A missing axis has one. */
export function extentOf(shape: number[], { rowAxis, columnAxis }: Plane): [rows: number, columns: number] {
  return [shape[rowAxis ?? shape.length] ?? 1, shape[columnAxis ?? shape.length] ?? 1];
}

/** The row and column of the plane's index. */
export function positionOf({ rowAxis, columnAxis, index }: Plane): [row: number, column: number] {
  return [index[rowAxis ?? index.length] ?? 0, index[columnAxis ?? index.length] ?? 0];
}

/** The full index of a place in the plane. */
export function indexAt({ rowAxis, columnAxis, index }: Plane, row: number, column: number): number[] {
  return index.map((position, axis) => (axis === rowAxis ? row : axis === columnAxis ? column : position));
}

interface Props {
  shape: number[];
  plane: Plane;
  onChange: (plane: Plane) => void;
}

export function AxisPickers({ shape, plane, onChange }: Props) {
  const { rowAxis, columnAxis, index } = plane;
  const options = shape.map((length, axis) => ({
    value: String(axis),
    label: `axis ${axis} (${formatCount(length)})`,
  }));
  const setRows = (axis: number) =>
    onChange({ index, rowAxis: axis, columnAxis: axis === columnAxis ? rowAxis : columnAxis });
  const setColumns = (axis: number) =>
    onChange({ index, columnAxis: axis, rowAxis: axis === rowAxis ? columnAxis : rowAxis });
  return (
    <div class="axis-pickers">
      <SelectField label="Rows" value={String(rowAxis)} options={options} onChange={(axis) => setRows(+axis)} />
      <SelectField
        label="Columns"
        value={String(columnAxis)}
        options={options}
        onChange={(axis) => setColumns(+axis)}
      />
      {shape.map(
        (length, axis) =>
          length > 1 &&
          axis !== rowAxis &&
          axis !== columnAxis && (
            <Field key={axis} label={`Axis ${axis} at (0 to ${formatCount(length - 1)})`}>
              {(id) => (
                <input
                  id={id}
                  type="number"
                  min={0}
                  max={length - 1}
                  value={index[axis]}
                  onInput={({ currentTarget: { valueAsNumber } }) =>
                    Number.isInteger(valueAsNumber) &&
                    onChange({ ...plane, index: index.with(axis, clamp(valueAsNumber, 0, length - 1)) })
                  }
                />
              )}
            </Field>
          ),
      )}
    </div>
  );
}
