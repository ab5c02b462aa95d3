// Lays a listing's rows out as nested rectangles, each with an area in proportion to its bytes.
import type { Role } from "../../api";
import { plural } from "../kit";
import type { Tree } from "../variables/tree";

/** In pixels. Anything smaller is joined with its neighbours. */
const SMALLEST_AREA = 36;
/** A smaller group is one cell. */
const DIVIDED = { width: 54, height: 44 };
const TITLE_HEIGHT = 16;
const PADDING = 2;

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** A variable without its slots, or a group with all that is inside it. */
interface Item {
  row: number;
  text: string;
  bytes: number;
}

export interface Cell {
  box: Box;
  text: string;
  bytes: number;
  /** The ranges of rows that it stands for. */
  ranges: [start: number, end: number][];
  /** That of most of its bytes. A group that is divided further has none. */
  role?: Role;
}

const bytesOf = (items: Item[]) => items.reduce((sum, { bytes }) => sum + bytes, 0);

/** The rows from `start` to `end` that no group among them holds, the largest first. Slots stand beside their weight. */
function itemsIn(tree: Tree, start: number, end: number): Item[] {
  const items = [];
  let owner = "";
  for (let row = start; row < end; row = tree.reach(row)[1]) {
    const { text, bytes, depth } = tree.row(row);
    const isSlot = depth > tree.row(start).depth;
    if (!isSlot) owner = text;
    if (bytes > 0) items.push({ row, text: isSlot ? `${owner} · ${text}` : text, bytes });
  }
  return items.sort((a, b) => b.bytes - a.bytes);
}

function mainRole(tree: Tree, ranges: Cell["ranges"]): Role | undefined {
  const totals = new Map<Role, number>();
  for (const [start, end] of ranges) {
    for (let row = start; row < end; row++) {
      const variable = tree.variable(row);
      if (variable) totals.set(variable.role, (totals.get(variable.role) ?? 0) + variable.bytes);
    }
  }
  return [...totals].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Cuts across the longer side. */
function cut(box: Box, share: number): [Box, Box] {
  if (box.width >= box.height) {
    const width = box.width * share;
    return [
      { ...box, width },
      { ...box, left: box.left + width, width: box.width - width },
    ];
  }
  const height = box.height * share;
  return [
    { ...box, height },
    { ...box, top: box.top + height, height: box.height - height },
  ];
}

/** Halves the items by their bytes, and the box with them, until each has a box of its own. */
function divide(tree: Tree, items: Item[], box: Box): Cell[] {
  const [first] = items;
  if (!first) return [];
  const bytes = bytesOf(items);
  if (items.length > 1 && box.width * box.height >= 2 * SMALLEST_AREA) {
    let count = 1;
    let taken = first.bytes;
    for (const item of items.slice(1, -1)) {
      if (taken + item.bytes / 2 > bytes / 2) break;
      taken += item.bytes;
      count++;
    }
    const [before, after] = cut(box, taken / bytes);
    return [...divide(tree, items.slice(0, count), before), ...divide(tree, items.slice(count), after)];
  }

  const text = items.length > 1 ? `${first.text} and ${plural(items.length - 1, "other")}` : first.text;
  const ranges = items.map(({ row }) => tree.reach(row));
  const isGroup = items.length === 1 && !tree.variable(first.row);
  if (!isGroup || box.width < DIVIDED.width || box.height < DIVIDED.height) {
    return [{ box, text, bytes, ranges, role: mainRole(tree, ranges) }];
  }
  const inside = {
    left: box.left + PADDING,
    top: box.top + TITLE_HEIGHT,
    width: box.width - 2 * PADDING,
    height: box.height - TITLE_HEIGHT - PADDING,
  };
  const members = itemsIn(tree, first.row + 1, tree.row(first.row).end);
  return [{ box, text, bytes, ranges }, ...divide(tree, members, inside)];
}

/** A group comes before the cells that lie on it. */
export function cellsOf(tree: Tree, width: number, height: number): Cell[] {
  return divide(tree, itemsIn(tree, 0, tree.rows.length), { left: 0, top: 0, width, height });
}
