// The tree table of variables. It is one tab stop; arrows move, Space ticks, and Shift extends either.
import { useEffect, useId, useMemo, useRef, useState } from "preact/hooks";
import type { ListQuery, Row, Variable } from "../../api";
import { downloadVariable } from "../edit/ExportDialog";
import { Icon, ROW_HEIGHT, useRows } from "../kit";
import type { OpenCheckpoint } from "../state";
import { sought } from "./selecting";
import { Tick, TreeRow } from "./TreeRow";
import { Tree, withMembers } from "./tree";

const COLUMNS: { title: string; sort: ListQuery["sort"]; class: string }[] = [
  { title: "Name", sort: "name", class: "cell-name" },
  { title: "Role", sort: "role", class: "cell-role" },
  { title: "Shape", sort: "values", class: "cell-shape" },
  { title: "Dtype", sort: "dtype", class: "cell-dtype" },
  { title: "Size", sort: "bytes", class: "cell-size" },
];

function SortHeaders({ open }: { open: OpenCheckpoint }) {
  const { sort: sorted = "model", descending = false } = open.query.value;
  const sortBy = (sort: ListQuery["sort"]) => {
    const largestFirst = sort === "bytes" || sort === "values";
    open.query.value = { ...open.query.value, sort, descending: sort === sorted ? !descending : largestFirst };
  };
  const direction = descending ? "descending" : "ascending";
  return (
    <>
      {COLUMNS.map(({ title, sort, class: name }) => (
        <div key={title} role="columnheader" class={name} aria-sort={sort === sorted ? direction : undefined}>
          <button type="button" class="sort" onClick={() => sortBy(sort)}>
            {title}
            {sort === sorted && <Icon name={descending ? "arrow-down" : "arrow-up"} size={12} />}
          </button>
        </div>
      ))}
    </>
  );
}

interface Props {
  open: OpenCheckpoint;
  rows: Row[];
  variables: Variable[];
  /** Newer rows are taking a while. */
  isStale: boolean;
}

export function TreeTable({ open, rows, variables, isStale }: Props) {
  const id = useId();
  const collapsed = open.collapsed.value;
  const inspected = open.inspected.value;
  const tree = useMemo(() => new Tree(rows, variables), [rows, variables]);
  const visible = useMemo(() => tree.visible(collapsed), [tree, collapsed]);
  const stateOf = useMemo(() => tree.tickStates(open.ticked.value), [tree, open.ticked.value]);
  const troubled = open.troubled.value;
  const list = useRows(visible.length);
  const [cursorId, setCursorId] = useState<string>();
  const cursor = useMemo(() => visible.findIndex((index) => tree.row(index).id === cursorId), [visible, cursorId]);
  const lastTicked = useRef<string | undefined>(undefined);

  const fold = (index: number, isFolded: boolean) => {
    open.collapsed.value = tree.withFolded(collapsed, [index], isFolded);
  };
  const setTicks = (start: number, end: number, isOn: boolean) => {
    open.ticked.value = withMembers(open.ticked.value, tree.names(start, end), isOn);
  };
  const tick = (index: number, extend: boolean) => {
    const anchor = extend ? rows.findIndex((row) => row.id === lastTicked.current) : -1;
    const other = anchor < 0 ? index : anchor;
    setTicks(Math.min(index, other), tree.reach(Math.max(index, other))[1], stateOf(...tree.reach(index)) !== true);
    lastTicked.current = tree.row(index).id;
  };
  const tickAll = () => setTicks(0, rows.length, stateOf(0, rows.length) !== true);
  const activate = (index: number) => {
    setCursorId(tree.row(index).id);
    const variable = tree.variable(index);
    if (variable) open.inspect(variable.name);
    else fold(index, !tree.isFolded(index, collapsed));
  };
  const moveTo = (wanted: number, extend = false) => {
    const position = Math.max(0, Math.min(visible.length - 1, wanted));
    const index = visible[position] as number;
    const from = visible[cursor] ?? index;
    if (extend) setTicks(Math.min(from, index), Math.max(from, index) + 1, true);
    setCursorId(tree.row(index).id);
    list.reveal(position);
    open.inspected.value = tree.variable(index)?.name ?? inspected;
  };

  // Follows the inspector, whose links lead to other variables.
  useEffect(() => {
    if (tree.variable(visible[cursor] ?? -1)?.name !== inspected) sought.value = inspected;
  }, [inspected]);

  // Unfolds the way to the variable that is sought, and scrolls there once its row shows.
  useEffect(() => {
    if (sought.value === undefined) return;
    const index = rows.findIndex((_, at) => tree.variable(at)?.name === sought.value);
    const ancestors = tree.ancestorsOf(index);
    // A group that was ticked as a whole stands for its variables.
    const group = sought.value === inspected ? undefined : ancestors.find((at) => stateOf(...tree.reach(at)) === true);
    const target = group ?? index;
    const position = visible.indexOf(target);
    if (index >= 0 && position < 0) {
      open.collapsed.value = tree.withFolded(collapsed, tree.ancestorsOf(target), false);
      return;
    }
    sought.value = undefined;
    if (index < 0) return;
    setCursorId(tree.row(target).id);
    // As much of a group as fits below its heading.
    list.reveal(visible.findLastIndex((at) => at < tree.reach(target)[1]));
    list.reveal(position);
  }, [sought.value, visible]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget) return;
    const index = visible[Math.max(0, cursor)] as number;
    const isOpen = tree.hasChildren(index) && !tree.isFolded(index, collapsed);
    const go = (position: number) => () => moveTo(position, event.shiftKey);
    const toParent = () => tree.parentOf(index) >= 0 && moveTo(visible.indexOf(tree.parentOf(index)));
    const action = {
      ArrowDown: go(cursor + 1),
      ArrowUp: go(cursor - 1),
      PageDown: go(cursor + list.rowsInView),
      PageUp: go(cursor - list.rowsInView),
      Home: go(0),
      End: go(visible.length),
      ArrowRight: () => (isOpen ? moveTo(cursor + 1) : tree.hasChildren(index) && fold(index, false)),
      ArrowLeft: () => (isOpen ? fold(index, true) : toParent()),
      " ": () => tick(index, event.shiftKey),
      Enter: () => activate(index),
      a: event.ctrlKey || event.metaKey ? tickAll : undefined,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };

  return (
    <div
      ref={list.scroller}
      class="rows tree"
      role="treegrid"
      aria-label="Variables"
      aria-busy={isStale}
      aria-multiselectable="true"
      aria-rowcount={visible.length + 1}
      aria-activedescendant={list.drawn.includes(cursor) ? `${id}-${cursor}` : undefined}
      tabIndex={0}
      onScroll={list.onScroll}
      onKeyDown={onKeyDown}
    >
      <div class="rows-head" role="row" aria-rowindex={1} style={{ height: `${ROW_HEIGHT}px` }}>
        <div role="columnheader">
          <Tick label="Select all shown" state={stateOf(0, rows.length)} onTick={tickAll} />
        </div>
        <SortHeaders open={open} />
        <div role="columnheader">
          <span class="visually-hidden">Download</span>
        </div>
      </div>
      <div class="rows-body" role="rowgroup" style={{ height: `${list.height}px` }}>
        {list.drawn.map((position) => {
          const index = visible[position] as number;
          const row = tree.row(index);
          const variable = tree.variable(index);
          // A click leaves the keyboard with the table, at the row that was clicked.
          const here = (action: () => void) => {
            setCursorId(row.id);
            list.scroller.current?.focus({ preventScroll: true });
            action();
          };
          return (
            <TreeRow
              key={row.id}
              id={`${id}-${position}`}
              position={position}
              style={list.styleOf(position)}
              row={row}
              variable={variable}
              tick={stateOf(...tree.reach(index))}
              isExpanded={tree.hasChildren(index) ? !tree.isFolded(index, collapsed) : undefined}
              isCursor={position === cursor}
              isInspected={variable !== undefined && variable.name === inspected}
              isTroubled={variable !== undefined && troubled.has(variable.name)}
              onActivate={() => activate(index)}
              onFold={() => here(() => fold(index, !tree.isFolded(index, collapsed)))}
              onTick={(extend) => here(() => tick(index, extend))}
              onDownload={() => variable && downloadVariable(open.checkpoint.value, variable)}
            />
          );
        })}
      </div>
    </div>
  );
}
