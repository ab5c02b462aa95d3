// A read-only table of any length.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Icon } from "./Icon";
import { ROW_HEIGHT, useRows } from "./use-rows";

export interface Column<Item> {
  title: string;
  /** A CSS grid track. */
  width: string;
  right?: boolean;
  cell: (item: Item) => ComponentChildren;
  /** With this, a click on the title sorts by the column. */
  compare?: (a: Item, b: Item) => number;
}

export interface Sorting {
  column: number;
  isReversed: boolean;
}

interface Props<Item> {
  label: string;
  columns: Column<Item>[];
  items: readonly Item[];
  toneOf?: (item: Item) => string | undefined;
  /** For a click on a row beside its buttons. One of those must do the same, for the keyboard. */
  onActivate?: (item: Item) => void;
  sorting?: Sorting;
  onSort?: (sorting: Sorting) => void;
}

export function LongTable<Item>({ label, columns, items: unsorted, toneOf, onActivate, sorting, onSort }: Props<Item>) {
  const items = useMemo(() => {
    const compare = sorting && columns[sorting.column]?.compare;
    if (!compare) return unsorted;
    return unsorted.toSorted(sorting.isReversed ? (a, b) => compare(b, a) : compare);
  }, [unsorted, sorting]);
  const titleOf = ({ title, compare }: Column<Item>, column: number) => {
    if (!compare || !onSort) return title;
    const isSorted = sorting?.column === column;
    return (
      <button
        type="button"
        class="rows-sort"
        onClick={() => onSort({ column, isReversed: isSorted && !sorting.isReversed })}
      >
        {title}
        {isSorted && <Icon name={sorting.isReversed ? "arrow-up" : "arrow-down"} size={12} />}
      </button>
    );
  };
  const rows = useRows(items.length);
  const gridTemplateColumns = columns.map(({ width }) => width).join(" ");
  const classOf = ({ right }: Column<Item>) => (right ? "truncate right" : "truncate");
  return (
    <div
      ref={rows.scroller}
      class="rows"
      role="table"
      aria-label={label}
      aria-rowcount={items.length + 1}
      tabIndex={0}
      onScroll={rows.onScroll}
    >
      <div class="rows-head" role="row" aria-rowindex={1} style={{ gridTemplateColumns, height: `${ROW_HEIGHT}px` }}>
        {columns.map((column, at) => (
          <div key={column.title} role="columnheader" class={classOf(column)}>
            {titleOf(column, at)}
          </div>
        ))}
      </div>
      <div class="rows-body" role="rowgroup" style={{ height: `${rows.height}px` }}>
        {rows.drawn.map((index) => (
          <div
            key={index}
            class="rows-row"
            role="row"
            aria-rowindex={index + 2}
            data-tone={toneOf?.(items[index] as Item)}
            style={{ gridTemplateColumns, ...rows.styleOf(index) }}
            data-active={Boolean(onActivate)}
            onClick={({ target }) => (target as Element).closest("button") || onActivate?.(items[index] as Item)}
          >
            {columns.map((column) => {
              const content = column.cell(items[index] as Item);
              const title = typeof content === "string" ? content : undefined;
              return (
                <div key={column.title} role="cell" class={classOf(column)} title={title}>
                  {content}
                </div>
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}
