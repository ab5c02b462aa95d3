// Opening, merging, comparing and storing checkpoints.
import { WeightroomError } from "../errors";
import { heldOf, invalid, toCheckpoint, write } from "./handle";
import { openAs, openSources } from "./opening";
import { run } from "./pool";
import type { Held, Sources } from "./protocol";
import type {
  AverageOptions,
  Checkpoint,
  Difference,
  Link,
  MergeOptions,
  MergePreview,
  Opened,
  OpenOptions,
  Prefixes,
  Task,
  Timeline,
} from "./types";

const isFile = (given: unknown): given is File => typeof Object(given).slice === "function" && "size" in Object(given);

function isWholeLink(given: unknown): given is Link {
  const { url, path, size } = Object(given);
  return typeof url === "string" && typeof path === "string" && Number.isSafeInteger(size) && size >= 0;
}

/**
 * A file's path is its webkitRelativePath, else its name, which may contain "/". A URL is that of a file, whose shards
 * are followed, or of a model on the Hugging Face hub. Never rejects for bad files or links.
 */
export async function open(files: (File | URL | Link)[], options?: OpenOptions): Promise<Opened> {
  const list = Array.from(files ?? [undefined]);
  if (files instanceof Blob || !list.every((given) => isFile(given) || given instanceof URL || isWholeLink(given))) {
    throw invalid("Give open a list of File or URL objects.");
  }
  if (list.every(isFile)) return (await openSources(list, options)).opened;
  const { openLinks } = await import("../links").catch(() => {
    throw new WeightroomError("download-failed", "The reader of links could not be loaded. Check the connection.");
  });
  return openLinks(list, options);
}

function heldOfAll(parts: Checkpoint[]): Held[] {
  if (!Array.isArray(parts)) throw invalid("Give a list of checkpoints.");
  return parts.map(heldOf);
}

const recipesOf = (parts: Checkpoint[]) => parts.map(({ recipe }) => recipe);
const filesOf = (held: Held[]): Sources => new Map(held.flatMap(({ files }) => [...files]));

/** Refuses collisions unless `options` settle them. */
export async function merge(parts: Checkpoint[], options?: MergeOptions): Promise<Checkpoint> {
  const held = heldOfAll(parts);
  const ids = held.map(({ id }) => id);
  const made = await run(held, (calls) => calls.merge(ids, options));
  return toCheckpoint(made, filesOf(held), { step: "merge", parts: recipesOf(parts), options: { ...options } });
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
  const made = await run(held, (calls) => calls.average(ids, options));
  return toCheckpoint(made, filesOf(held), { step: "average", parts: recipesOf(parts), options: { ...options } });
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

/** Puts checkpoints of one run in order, and follows each weight through them. Rejects with `mismatch` for a stranger. */
export async function timeline(parts: Checkpoint[], task?: Task): Promise<Timeline> {
  const held = heldOfAll(parts);
  const ids = held.map(({ id }) => id);
  return JSON.parse(await run(held, (calls) => calls.timeline(ids), task));
}

/** One safetensors file that holds any checkpoint whole, for storing. */
export async function pack(checkpoint: Checkpoint, task?: Task): Promise<Blob> {
  const { id } = heldOf(checkpoint);
  const [file] = await write(checkpoint, (scratch) => (calls) => calls.pack(id, scratch), task);
  return file as File;
}

export async function unpack(blob: Blob, name: string): Promise<Checkpoint> {
  const file = new File([blob], `${name.replace(/[/\\]/g, "_")}.packed`);
  const { checkpoints, problems } = (await openAs(name, [file])).opened;
  if (checkpoints[0]) return checkpoints[0];
  throw new WeightroomError(problems[0]?.code ?? "damaged", problems[0]?.message ?? `${name} is not a checkpoint.`);
}
