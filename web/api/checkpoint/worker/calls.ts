// What a viewer worker does: one call at a time, over the checkpoints that it has been handed.
import { transfer } from "comlink";
import init, { connect, Index, Opened, Parts, type Sink } from "../../../generated/viewer/viewer";
import { type Failure, toFailure } from "../../errors";
import { type Held, isLink, type Made, type Rule, type Sources, type Written } from "../protocol";
import type { Difference, Heatmap, ListQuery, ModelDescription, Stats, Tiles } from "../types";
import type { Reader } from "./reader";

/** Runs `write`, and keeps what it writes in the place that `scratch` names. */
export type Collect = (reader: Reader, scratch: string | undefined, write: (sink: Sink) => void) => Promise<Written[]>;

/** A module's memory never shrinks, so a worker that has grown past this is not kept. */
const LARGEST_KEPT = 192 << 20;

const held = new Map<number, { index: Index; files: Sources }>();
let memory: WebAssembly.Memory;
let reader: Reader;
let collect: Collect;

function use(...ids: number[]): Index[] {
  const entries = ids.flatMap((id) => held.get(id) ?? []);
  reader.use(entries.map(({ files }) => files));
  return entries.map(({ index }) => index);
}

const one = (id: number) => use(id)[0] as Index;
const json = (value: unknown) => JSON.stringify(value ?? {});

function made(index: Index): Made {
  const result = { index: index.bytes(), outline: index.outline() };
  index.free();
  return transfer(result, [result.index.buffer]);
}

function parts(ids: number[]): Parts {
  const all = new Parts();
  for (const index of use(...ids)) all.add(index);
  return all;
}

function pattern(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw { code: "bad-pattern", message: `${toFailure(error).message}.` } satisfies Failure;
  }
}

function ruleArguments({ syntax, from, to, flags, names, only }: Rule) {
  const regex = pattern(syntax === "regex" ? from : "", flags);
  const replace = (name: string) => {
    regex.lastIndex = 0;
    return name.replace(regex, to);
  };
  return [syntax, from, to, replace, json({ names, only })] as const;
}

async function written(scratchName: string | undefined, write: (sink: Sink) => void) {
  const files = await collect(reader, scratchName, write);
  const buffers = files.flatMap((file) => file.parts.filter((part) => part instanceof ArrayBuffer));
  return transfer(files, buffers);
}

const calls = {
  async start(module: WebAssembly.Module): Promise<void> {
    ({ memory } = await init({ module_or_path: module }));
    connect(reader);
  },

  hold(added: Held[], released: number[]): void {
    for (const id of released) {
      held.get(id)?.index.free();
      held.delete(id);
    }
    for (const { id, index, files } of added) held.set(id, { index: new Index(index), files });
  },

  hasGrown: () => memory.buffer.byteLength > LARGEST_KEPT,
  lastPanic: () => reader.panic,

  /** `paths` are in the order of `files`. With `name`, every checkpoint is called that. */
  open(files: Sources, paths: string[], name?: string) {
    reader.use([files]);
    const opened = new Opened(Uint32Array.from(files.keys()), paths);
    const checkpoints = opened.takeCheckpoints().map((index) => {
      if (name !== undefined) index.setName(name);
      return made(index);
    });
    const unread = reader.takeFailures();
    // Only a link can be followed to its companions.
    const missing: { of: number; name: string }[] = [...files.values()].some(isLink)
      ? JSON.parse(opened.missing())
      : [];
    const result = { checkpoints, unopened: opened.unopened(), waiting: opened.waiting(), missing, unread };
    opened.free();
    return result;
  },

  readMany(id: number, names: string[]): Uint8Array[] {
    const arrays = one(id).readMany(names);
    const buffers = arrays.map(({ buffer }) => buffer);
    return transfer(arrays, buffers);
  },
  readStrings: (id: number, name: string) => one(id).readStrings(name),
  descriptions(id: number): ModelDescription[] {
    const descriptions: ModelDescription[] = one(id).descriptions();
    const buffers = descriptions.map(({ bytes }) => bytes.buffer);
    return transfer(descriptions, buffers);
  },
  stats: (id: number, name: string, allowDamaged: boolean): Stats => one(id).stats(name, allowDamaged),
  verify: (id: number) => one(id).verify(),
  overview: (id: number) => one(id).overview(),
  timeline: (ids: number[]) => parts(ids).timeline(),
  examine: (id: number) => one(id).examine(),
  list(id: number, query: ListQuery): string {
    const regex = pattern(query.syntax === "regex" ? (query.filter ?? "") : "", "i");
    return one(id).list(json(query), (name: string) => regex.test(name));
  },
  describe: (id: number, name: string) => one(id).describe(name),
  heatmap: (id: number, name: string, window: unknown): Heatmap => one(id).heatmap(name, json(window)),
  grid: (id: number, name: string, window: unknown) => one(id).grid(name, json(window)),
  tiles: (id: number, name: string, start: number, count: number): Tiles => one(id).tiles(name, start, count),
  compare(a: number, b: number): Difference[] {
    const [first, second] = use(a, b) as [Index, Index];
    return first.compare(second);
  },
  prefixes(a: number, b: number): string {
    const [first, second] = use(a, b) as [Index, Index];
    return first.prefixes(second);
  },
  difference(a: number, b: number, name: string): Made {
    const [first, second] = use(a, b) as [Index, Index];
    return made(first.difference(second, name));
  },

  select: (id: number, names: string[]) => made(one(id).select(json(names))),
  remove: (id: number, names: string[]) => made(one(id).remove(json(names))),
  bareStateDict: (id: number, prefix?: string) => made(one(id).bareStateDict(prefix)),
  strip: (id: number) => made(one(id).strip()),
  rename: (id: number, rule: Rule) => made(one(id).rename(...ruleArguments(rule))),
  previewRename: (id: number, rule: Rule) => one(id).previewRename(...ruleArguments(rule)),
  cast: (id: number, dtype: string, options: unknown) => made(one(id).cast(dtype, json(options))),
  previewCast: (id: number, dtype: string, options: unknown) => one(id).previewCast(dtype, json(options)),
  merge: (ids: number[], options: unknown) => made(parts(ids).merge(json(options))),
  average: (ids: number[], options: unknown) => made(parts(ids).average(json(options))),
  previewMerge: (ids: number[], options: unknown) => parts(ids).preview(json(options)),

  planExport: (id: number, format: string, options: unknown) => one(id).planExport(format, json(options)),
  export: (id: number, format: string, options: unknown, scratchName?: string) =>
    written(scratchName, (sink) => one(id).export(format, json(options), sink)),
  pack: (id: number, scratchName?: string) => written(scratchName, (sink) => one(id).pack(sink)),
};

export type Calls = typeof calls;

/** A link that cannot be read says nothing of the file, so that failure takes the place of whatever came of it. */
async function checked(call: () => unknown): Promise<unknown> {
  let result: unknown;
  try {
    result = await call();
  } catch (thrown) {
    // A trap must reach the page as one, so that it ends this worker.
    if (toFailure(thrown).code !== "internal") await reader.confirm();
    throw thrown;
  }
  await reader.confirm();
  return result;
}

/** The calls, for a worker that reads and writes in these ways. */
export function callsWith(ownReader: Reader, ownCollect: Collect): Calls {
  reader = ownReader;
  collect = ownCollect;
  const { lastPanic, ...reading } = calls;
  const entries = Object.entries<(...given: never[]) => unknown>(reading);
  const wrapped = entries.map(([name, call]) => [name, (...given: never[]) => checked(() => call(...given))]);
  return { ...Object.fromEntries(wrapped), lastPanic };
}
