// Exact values, a page at a time, and a way to any one of them.
import { useEffect, useRef, useState } from "preact/hooks";
import { Button, TaskStatus, useTask } from "../kit";
import { extentOf, indexAt, type Plane, positionOf } from "./AxisPickers";
import { Pager } from "./Pager";
import type { Subject } from "./VariableView";

const ROWS = 10;
const COLUMNS = 10;

/** Takes "3, 4", "[3][4]" or "3 4". A negative position counts from the end. A string is what is wrong with it. */
function parseIndex(text: string, shape: number[]): number[] | string {
  const parts = text.split(/[\s,;[\]()]+/).filter(Boolean);
  if (parts.length !== shape.length || parts.some((part) => !/^-?\d+$/.test(part))) {
    return `Give a whole number for each axis, such as ${shape.map((length) => length - 1).join(", ")}.`;
  }
  const index = shape.map((length, axis) => Number(parts[axis]) + (Number(parts[axis]) < 0 ? length : 0));
  const axis = index.findIndex((position, axis) => position < 0 || position >= (shape[axis] ?? 0));
  return axis < 0 ? index : `Axis ${axis} runs from 0 to ${(shape[axis] ?? 0) - 1}.`;
}

type GoTo = (index: number[]) => void;

function IndexForm({ shape, index, onGoTo }: { shape: number[]; index: number[]; onGoTo: GoTo }) {
  const [text, setText] = useState("");
  const [error, setError] = useState<string>();
  const submit = (event: Event) => {
    event.preventDefault();
    const parsed = parseIndex(text, shape);
    setError(typeof parsed === "string" ? parsed : undefined);
    if (typeof parsed !== "string") onGoTo(parsed);
  };
  return (
    <form class="row" onSubmit={submit}>
      <input
        class="grow"
        type="text"
        aria-label="Go to index"
        aria-invalid={error !== undefined}
        placeholder={`Go to index: ${index.join(", ")}`}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <Button type="submit">Go</Button>
      {error && (
        <p class="small field-error" role="alert">
          {error}
        </p>
      )}
    </form>
  );
}

export function ValueGrid({ checkpoint, variable, plane, onGoTo }: Subject & { plane: Plane; onGoTo: GoTo }) {
  const { name, shape } = variable;
  // A vector reads better down the panel than across it.
  const upright: Plane = shape.length === 1 ? { rowAxis: 0, index: plane.index } : plane;
  const [rows, columns] = extentOf(shape, upright);
  const [row, column] = positionOf(upright);
  const [top, left] = [row - (row % ROWS), column - (column % COLUMNS)];
  const { rowAxis, columnAxis } = upright;
  const window = { rowAxis, columnAxis, start: indexAt(upright, top, left), rows: ROWS, columns: COLUMNS };
  const task = useTask(
    async (options) => ({ top, left, ...(await checkpoint.grid(name, window, options)) }),
    [checkpoint, variable, JSON.stringify(window)],
  );
  const grid = task.latest;
  const scroller = useRef<HTMLElement>(null);
  useEffect(() => {
    const cell = scroller.current?.querySelector<HTMLElement>("[aria-current=true]");
    if (cell) scroller.current?.scrollTo({ left: cell.offsetLeft - cell.offsetWidth * 1.5 });
  }, [grid, column]);

  return (
    <section class="stack tight" aria-label="Values">
      <div class="inspector-heading">
        <h4 class="eyebrow">{shape.length > 0 ? "Exact values" : "Value"}</h4>
        <Pager
          noun="rows"
          icons={["arrow-up", "arrow-down"]}
          start={top}
          size={ROWS}
          total={rows}
          onChange={(to) => onGoTo(indexAt(upright, to, column))}
        />
        <Pager
          noun="columns"
          start={left}
          size={COLUMNS}
          total={columns}
          onChange={(to) => onGoTo(indexAt(upright, row, to))}
        />
      </div>
      {shape.length > 0 && <IndexForm shape={shape} index={plane.index} onGoTo={onGoTo} />}
      <TaskStatus task={task} label="Reading" />
      {grid && shape.length === 0 && <p class="scalar mono breakable">{grid.cells[0]?.[0]}</p>}
      {grid && shape.length > 0 && (
        <section ref={scroller} class="value-grid" aria-label="Value grid" tabIndex={0}>
          <table class="mono">
            {columnAxis !== undefined && (
              <thead>
                <tr>
                  <td />
                  {grid.cells[0]?.map((_, across) => (
                    <th key={across} scope="col">
                      {grid.left + across}
                    </th>
                  ))}
                </tr>
              </thead>
            )}
            <tbody>
              {grid.cells.map((cells, down) => (
                <tr key={down}>
                  <th scope="row">{grid.top + down}</th>
                  {cells.map((cell, across) => (
                    <td key={across} aria-current={grid.top + down === row && grid.left + across === column}>
                      {cell}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </section>
  );
}
