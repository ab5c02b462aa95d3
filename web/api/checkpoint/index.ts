// Opening, merging, comparing and storing checkpoints.
import { toFailure, WeightroomError } from "../errors";
import { heldOf, invalid, problemsOf, toCheckpoint, write } from "./handle";
import { run } from "./pool";
import type { Held, Sources } from "./protocol";
import type {
  AverageOptions,
  Checkpoint,
  Difference,
  MergeOptions,
  MergePreview,
  Opened,
  Prefixes,
  Task,
} from "./types";

const fileIds = new WeakMap<File, number>();
let nextFileId = 0;

function idOf(file: File): number {
  const id = fileIds.get(file) ?? nextFileId++;
  fileIds.set(file, id);
  return id;
}

const pathOf = (file: File) => file.webkitRelativePath || file.name || "checkpoint";

async function openAs(name: string | undefined, files: File[], task?: Task): Promise<Opened> {
  const sources: Sources = new Map(files.map((file) => [idOf(file), file]));
  const result = await run([], (calls) => calls.open(sources, [...sources.values()].map(pathOf), name), task);
  const checkpoints = result.checkpoints.map((made) => toCheckpoint(made, sources));
  const unopened = problemsOf(JSON.parse(result.unopened));
  return {
    checkpoints,
    problems: [...checkpoints.flatMap(({ problems }) => problems), ...unopened],
    unopened,
    waiting: Array.from(result.waiting, (id) => sources.get(id) as File),
  };
}

/** Should a file ever stop the reader, the others of the drop still open. */
async function openApart(files: File[], task?: Task): Promise<Opened> {
  const harmless: File[] = [];
  const stopped: Opened["problems"] = [];
  for (const file of files) {
    try {
      await openAs(undefined, [file], task);
      harmless.push(file);
    } catch (error) {
      if (toFailure(error).code !== "internal") throw error;
      stopped.push({ file: pathOf(file), ...toFailure(error) });
    }
  }
  const opened = await openAs(undefined, harmless, task).catch((error): Opened => {
    if (toFailure(error).code !== "internal") throw error;
    stopped.push(...harmless.map((file) => ({ file: pathOf(file), ...toFailure(error) })));
    return { checkpoints: [], problems: [], unopened: [], waiting: [] };
  });
  return { ...opened, problems: [...opened.problems, ...stopped], unopened: [...opened.unopened, ...stopped] };
}

/** A file's path is its webkitRelativePath, else its name, which may contain "/". Never rejects for bad files. */
export async function open(files: File[], task?: Task): Promise<Opened> {
  const list = Array.from(files ?? [undefined]);
  if (files instanceof Blob || !list.every((file) => typeof file?.slice === "function" && "size" in Object(file))) {
    throw invalid("Give open a list of File objects.");
  }
  try {
    return await openAs(undefined, list, task);
  } catch (error) {
    if (toFailure(error).code !== "internal") throw error;
    return openApart(list, task);
  }
}

function heldOfAll(parts: Checkpoint[]): Held[] {
  if (!Array.isArray(parts)) throw invalid("Give a list of checkpoints.");
  return parts.map(heldOf);
}

const filesOf = (held: Held[]): Sources => new Map(held.flatMap(({ files }) => [...files]));

/** Refuses collisions unless `options` settle them. */
export async function merge(parts: Checkpoint[], options?: MergeOptions): Promise<Checkpoint> {
  const held = heldOfAll(parts);
  const ids = held.map(({ id }) => id);
  const made = await run(held, (calls) => calls.merge(ids, options));
  return toCheckpoint(made, filesOf(held));
}

export async function previewMerge(parts: Checkpoint[], options?: MergeOptions): Promise<MergePreview> {
  const held = heldOfAll(parts);
  const ids = held.map(({ id }) => id);
  return JSON.parse(await run(held, (calls) => calls.previewMerge(ids, options)));
}

/**
 * Blends checkpoints of one model, summing in f64. Integers and counters come from the last part, and optimizer state is
 * dropped. Rejects with `mismatch`, naming the variables, if the parts differ in names or shapes.
 */
export async function average(parts: Checkpoint[], options?: AverageOptions): Promise<Checkpoint> {
  const held = heldOfAll(parts);
  const ids = held.map(({ id }) => id);
  return toCheckpoint(await run(held, (calls) => calls.average(ids, options)), filesOf(held));
}

/** A checkpoint of one variable: `b`'s less `a`'s, as f64. */
export async function difference(a: Checkpoint, b: Checkpoint, name: string): Promise<Checkpoint> {
  const [first, second] = [heldOf(a), heldOf(b)];
  const made = await run([first, second], (calls) => calls.difference(first.id, second.id, String(name)));
  return toCheckpoint(made, filesOf([first, second]));
}

/** The prefix of `a` to rename, and what to, if more of its names then match those of `b`. */
export async function differingPrefixes(a: Checkpoint, b: Checkpoint): Promise<Prefixes | undefined> {
  const [first, second] = [heldOf(a), heldOf(b)];
  return JSON.parse(await run([first, second], (calls) => calls.prefixes(first.id, second.id))) ?? undefined;
}

/** Sorted by change, the largest first. */
export async function compare(a: Checkpoint, b: Checkpoint, task?: Task): Promise<Difference[]> {
  const [first, second] = [heldOf(a), heldOf(b)];
  return run([first, second], (calls) => calls.compare(first.id, second.id), task);
}

/** One safetensors file that holds any checkpoint whole, for storing. */
export async function pack(checkpoint: Checkpoint, task?: Task): Promise<Blob> {
  const { id } = heldOf(checkpoint);
  const [file] = await write(checkpoint, (scratch) => (calls) => calls.pack(id, scratch), task);
  return file as File;
}

export async function unpack(blob: Blob, name: string): Promise<Checkpoint> {
  const { checkpoints, problems } = await openAs(name, [new File([blob], `${name.replace(/[/\\]/g, "_")}.packed`)]);
  if (checkpoints[0]) return checkpoints[0];
  throw new WeightroomError(problems[0]?.code ?? "damaged", problems[0]?.message ?? `${name} is not a checkpoint.`);
}
