// Where a checkpoint's bytes go. A click ticks the variables of a cell.
import { useMemo, useRef } from "preact/hooks";
import { formatBytes, formatPercent, useSize, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { selectVariables } from "../variables/selecting";
import { Tree } from "../variables/tree";
import { type Cell, cellsOf } from "./cells";

const HEIGHT = 220;
/** In pixels. A smaller cell has only its tooltip. */
const LABELLED = { width: 22, height: 16 };

export function Treemap({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const holder = useRef<HTMLDivElement>(null);
  const { width } = useSize(holder);
  const { value: tree } = useTask(async () => {
    const { rows } = await checkpoint.list();
    return new Tree(rows, checkpoint.variables);
  }, [checkpoint]);
  const cells = useMemo(() => (tree && width > 0 ? cellsOf(tree, width, HEIGHT) : []), [tree, width]);
  const stateOf = useMemo(() => tree?.tickStates(open.ticked.value), [tree, open.ticked.value]);

  const select = (click: MouseEvent) => {
    const cell = cells[Number((click.target as HTMLElement).dataset.cell)];
    const names = cell?.ranges.flatMap((range) => tree?.names(...range) ?? []);
    if (names) selectVariables(open, names, click);
  };
  const titleOf = ({ text, bytes, ranges: [first, ...others] }: Cell) => {
    const variable = first && others.length === 0 ? tree?.variable(first[0]) : undefined;
    const share = formatPercent(bytes / checkpoint.summary.total.bytes);
    return `${variable?.label ?? variable?.name ?? text}: ${formatBytes(bytes)}, ${share}`;
  };
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the table has a tick for each cell.
    <div
      ref={holder}
      class="treemap"
      role="img"
      aria-label="Treemap of the bytes"
      style={{ height: `${HEIGHT}px` }}
      onClick={select}
    >
      {cells.map((cell, at) => {
        const { left, top, width, height } = cell.box;
        return (
          <div
            key={at}
            class="truncate"
            style={{ left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` }}
            title={titleOf(cell)}
            data-cell={at}
            data-role={cell.role}
            data-ticked={cell.ranges.every((range) => stateOf?.(...range) === true)}
          >
            {width >= LABELLED.width && height >= LABELLED.height && cell.text}
          </div>
        );
      })}
    </div>
  );
}
