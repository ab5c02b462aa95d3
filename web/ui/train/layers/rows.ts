// Turns an outline into the rows of the model card, as far as its blocks are unfolded.
import type { Block, Layer, Outline } from "../../../api";

/** The position that an outline gives the model's input. */
export const INPUT = -1;

/** The lanes of the values that meet a row. */
export interface Tracks {
  /** Where the row itself stands. A heading has no place of its own. */
  own?: number;
  entering: number[];
  leaving: number[];
  passing: number[];
}

/** A layer, a folded block, or the heading of an unfolded one. */
export interface Row {
  start: number;
  end: number;
  block?: Block;
  isOpen: boolean;
  /** The blocks that it lies in, outermost first. */
  parents: Block[];
  tracks: Tracks;
}

type Span = Pick<Block, "start" | "end">;

export const blockKey = ({ title, start, end }: Block): string => `${start} ${end} ${title}`;

export const positionsIn = ({ start, end }: Span): number[] =>
  Array.from({ length: end - start }, (_, at) => start + at);

/** Each block, before those inside it. */
export const allBlocks = (blocks: Block[]): Block[] => blocks.flatMap((block) => [block, ...allBlocks(block.blocks)]);

/** The names of the layers that can be frozen, in a part of the model or in all of it. */
export function learningNames(layers: Layer[], { lines }: Outline, span: Span = { start: 0, end: lines.length }) {
  return positionsIn(span).flatMap((at) => (lines[at]?.learns && layers[at]?.name) || []);
}

/** Follows the values that are alive from one row to the next. */
function tracker({ lines }: Outline) {
  const lastReaders = new Map(
    lines.flatMap(({ sources }, reader) => sources.map((source) => [source, reader] as const)),
  );
  const lanesOf = (values: number[]) => [...new Set(values.map((value) => lines[value]?.lane ?? 0))];
  let alive = [INPUT];
  return {
    pass: (): Tracks => ({ entering: [], leaving: [], passing: lanesOf(alive) }),
    cross(span: Span): Tracks {
      const inside = positionsIn(span);
      const outlasts = (value: number) => (lastReaders.get(value) ?? INPUT) >= span.end;
      const entering = inside.flatMap((at) => lines[at]?.sources ?? []).filter((source) => source < span.start);
      const passing = alive.filter(outlasts);
      const leaving = inside.filter(outlasts);
      alive = [...passing, ...leaving];
      const own = lines[span.end - 1]?.lane;
      return { own, entering: lanesOf(entering), leaving: lanesOf(leaving), passing: lanesOf(passing) };
    },
  };
}

export function rowsOf(outline: Outline, isOpen: (block: Block) => boolean): Row[] {
  const values = tracker(outline);
  const rows: Row[] = [];
  const addLayers = (span: Span, parents: Block[]) => {
    for (const start of positionsIn(span)) {
      const layer = { start, end: start + 1 };
      rows.push({ ...layer, isOpen: false, parents, tracks: values.cross(layer) });
    }
  };
  const addAll = ({ start, end, blocks }: Span & { blocks: Block[] }, parents: Block[]) => {
    let position = start;
    for (const block of blocks) {
      addLayers({ start: position, end: block.start }, parents);
      const row = { start: block.start, end: block.end, block, isOpen: isOpen(block), parents };
      rows.push({ ...row, tracks: row.isOpen ? values.pass() : values.cross(block) });
      if (row.isOpen) addAll(block, [...parents, block]);
      position = block.end;
    }
    addLayers({ start: position, end }, parents);
  };
  addAll({ start: 0, end: outline.lines.length, blocks: outline.blocks }, []);
  return rows;
}
