// The layers in the editor. They refer to each other by key, so that a rename or a move keeps every connection.
// Whether the result works is the trainer's to say.
import type { Layer } from "../../../api";

/** The key of the model's input, and what a layer's `inputs` call it. */
export const MODEL_INPUT = { key: 0, name: "input" };

export interface DraftLayer {
  key: number;
  /** Without `inputs` and `shares`, for which the keys below stand. */
  layer: Layer;
  sources: number[];
  shares?: number;
}

let lastKey = MODEL_INPUT.key;

export const newKey = (): number => ++lastKey;

const keyBefore = (rows: DraftLayer[], at: number): number => rows[at - 1]?.key ?? MODEL_INPUT.key;

/** `stem` with the first number that makes it none of `taken`. */
export function unusedName(stem: string, taken: ReadonlySet<string | undefined>): string {
  let number = 1;
  while (taken.has(`${stem}${number}`)) number++;
  return `${stem}${number}`;
}

export function toDraft(layers: Layer[], readsNothing: (layer: Layer) => boolean): DraftLayer[] {
  const rows: DraftLayer[] = [];
  const keys = new Map<string | undefined, number>();
  for (const { inputs, shares, ...layer } of layers) {
    const usual = readsNothing(layer) ? [] : [keyBefore(rows, rows.length)];
    const sources = inputs?.map((name) => keys.get(name) ?? MODEL_INPUT.key) ?? usual;
    const key = newKey();
    rows.push({ key, layer, sources, shares: shares === undefined ? undefined : keys.get(shares) });
    keys.set(layer.name, key);
  }
  return rows;
}

/** Whether the layer at `at` reads just the one before it, which needs no saying. */
export function followsOn(rows: DraftLayer[], at: number): boolean {
  const sources = rows[at]?.sources ?? [];
  return sources.length === 1 && sources[0] === keyBefore(rows, at);
}

/** A layer that another must name, and that has no name, is given one. */
export function toLayers(rows: DraftLayer[]): Layer[] {
  const named = new Set(rows.flatMap(({ sources }, at) => (followsOn(rows, at) ? [] : sources)));
  const taken = new Set(rows.map(({ layer }) => layer.name));
  const names = new Map<number, string | undefined>([[MODEL_INPUT.key, MODEL_INPUT.name]]);
  for (const { key, layer } of rows) {
    const name = layer.name ?? (named.has(key) ? unusedName(layer.type, taken) : undefined);
    names.set(key, name);
    taken.add(name);
  }
  const nameOf = (key: number) => names.get(key) ?? "";
  return rows.map(({ key, layer, sources, shares }, at) => ({
    ...layer,
    ...(names.get(key) !== undefined && { name: nameOf(key) }),
    ...(sources.length > 0 && !followsOn(rows, at) && { inputs: sources.map(nameOf) }),
    ...(shares !== undefined && { shares: nameOf(shares) }),
  }));
}

function redirect(rows: DraftLayer[], from: number, to: number): DraftLayer[] {
  return rows.map((row) => ({ ...row, sources: row.sources.map((source) => (source === from ? to : source)) }));
}

/** The new layer takes over the first input of the one at `at`, and feeds it. It reads that input `inputs` times. */
export function insert(rows: DraftLayer[], at: number, fresh: Omit<DraftLayer, "sources">, inputs: number) {
  const next = rows[at];
  const source = next?.sources[0] ?? keyBefore(rows, at);
  const row = { ...fresh, sources: Array.from({ length: inputs }, () => source) };
  const [before, after] = [rows.slice(0, at), rows.slice(at)];
  if (inputs === 0 || !next) return [...before, row, ...after];
  if (next.sources.length === 0) return [...before, row, ...redirect(after, source, row.key)];
  return [...before, row, { ...next, sources: next.sources.with(0, row.key) }, ...after.slice(1)];
}

/** What read the layer reads its first input instead. */
export function remove(rows: DraftLayer[], at: number): DraftLayer[] {
  const gone = rows[at];
  if (!gone) return rows;
  const others = redirect(rows.toSpliced(at, 1), gone.key, gone.sources[0] ?? keyBefore(rows, at));
  return others.map((row) => (row.shares === gone.key ? { ...row, shares: undefined } : row));
}

/** If the layer reads the one above, the two also change places in the flow. */
export function moveUp(rows: DraftLayer[], at: number): DraftLayer[] {
  const [upper, lower] = [rows[at - 1], rows[at]];
  if (!upper || !lower) return rows;
  const [source] = upper.sources;
  if (source === undefined || !lower.sources.includes(upper.key)) return rows.toSpliced(at - 1, 2, lower, upper);
  return [
    ...rows.slice(0, at - 1),
    ...redirect([lower], upper.key, source),
    { ...upper, sources: upper.sources.with(0, lower.key) },
    ...redirect(rows.slice(at + 1), lower.key, upper.key),
  ];
}

/** Variables that are tied to those of a renamed layer stay tied. */
export function retie(rows: DraftLayer[], oldName: string, newName: string): DraftLayer[] {
  const renamed = (variable: string) =>
    variable === oldName || variable.startsWith(`${oldName}.`) ? newName + variable.slice(oldName.length) : variable;
  return rows.map((row) => {
    if (!row.layer.tied) return row;
    const tied = Object.entries(row.layer.tied).map(([part, variable]) => [part, renamed(variable)]);
    return { ...row, layer: { ...row.layer, tied: Object.fromEntries(tied) } };
  });
}
