// Stores and fetches the library's files. It knows nothing of their format, so the trainer's worker can use it.
import type { Task } from "../api/checkpoint/types";
import { WeightroomError } from "../api/errors";
import { crc32Of } from "./checksum";
import { isFull, read, type StoredEntry, type Transaction, write } from "./database";
import { newId } from "./id";
import { supersededBy } from "./lineage";
import type { LibraryEntry } from "./types";

const DEFAULT_KEEP = 3;
const UNDO_DAYS = 7;
const DAY_MS = 86_400_000;
const MOST_COPIED_BYTES = 32 << 20;

export type NewEntry = Pick<LibraryEntry, "name" | "kind" | "run" | "parent"> & { blob: Blob };

export function publicEntry({ order: _order, crc32: _crc32, ...entry }: StoredEntry): LibraryEntry {
  return entry;
}

/**
 * Resolves once the write is durable. The same transaction prunes the saves that this one supersedes, so an old save
 * goes only if the new one is whole.
 */
export async function putEntry(
  { blob, name, kind, run, parent }: NewEntry,
  { keep = DEFAULT_KEEP, ...task }: { keep?: number } & Task = {},
): Promise<LibraryEntry> {
  const crc32 = await crc32Of(blob, task);
  if (crc32 === undefined) {
    throw new WeightroomError("file-changed", `"${name}" was not saved: its file has changed or gone. Open it again.`);
  }
  const entry = { id: newId(), name, bytes: blob.size, created: Date.now(), kind, ...(run && { run }) };
  const stored: StoredEntry = { ...entry, ...(parent && { parent }), crc32 };
  await insert(stored, blob, async (transaction) => {
    // A clock that is set back must not make this look older than the save before it.
    const latest = await transaction.objectStore("entries").index("created").openKeyCursor(null, "prev");
    stored.created = Math.max(Date.now(), latest?.key ?? 0);
    await prune(transaction, stored, keep);
  });
  return publicEntry(stored);
}

/** `makeWay` runs first, in the same transaction. Removed entries go too if need be: that is how a user makes room. */
export async function insert(
  entry: StoredEntry,
  blob: Blob,
  makeWay: (transaction: Transaction) => Promise<void>,
): Promise<void> {
  const attempt = () =>
    write(async (transaction) => {
      await eraseRemoved(transaction, Date.now() - UNDO_DAYS * DAY_MS);
      await makeWay(transaction);
      await transaction.objectStore("entries").add(entry);
      await transaction.objectStore("files").add(blob, entry.id);
    });
  try {
    await attempt();
  } catch (error) {
    if (!isFull(error) || (await write(eraseRemoved).catch(() => 0)) === 0) throw error;
    await attempt();
  }
}

async function prune(transaction: Transaction, saved: StoredEntry, keep: number): Promise<void> {
  if (!saved.run) return;
  const saves = await transaction.objectStore("entries").index("run").getAll(saved.run.id);
  const present = saves.filter(({ removed }) => removed === undefined).sort(newestFirst);
  await erase(transaction, supersededBy(saved, present, keep));
}

export async function erase(transaction: Transaction, entries: StoredEntry[]): Promise<void> {
  for (const { order, id } of entries) {
    await transaction.objectStore("entries").delete(order as number);
    await transaction.objectStore("files").delete(id);
  }
}

/** Resolves with how many there were. */
export async function eraseRemoved(transaction: Transaction, before = Number.POSITIVE_INFINITY): Promise<number> {
  const entries = await transaction.objectStore("entries").index("removed").getAll(IDBKeyRange.upperBound(before));
  await erase(transaction, entries);
  return entries.length;
}

/** Newest first, removed ones included. A restored backup's entries take their place by date. */
export async function allEntries(): Promise<StoredEntry[]> {
  const entries = await read((transaction) => transaction.objectStore("entries").getAll());
  return entries.sort(newestFirst);
}

const newestFirst = (a: StoredEntry, b: StoredEntry) => b.created - a.created || (b.order ?? 0) - (a.order ?? 0);

export function notFound(): WeightroomError {
  return new WeightroomError(
    "not-found",
    "That checkpoint is no longer in the library: it was deleted, or a newer automatic save replaced it.",
  );
}

export function findEntry(transaction: Transaction<"readonly" | "readwrite">, id: string) {
  return transaction.objectStore("entries").index("id").get(String(id));
}

/** Changes one record within one transaction, so that no other tab's change is lost. False if there is none. */
export function updateEntry(id: string, change: (entry: StoredEntry) => StoredEntry): Promise<boolean> {
  return write(async (transaction) => {
    const entry = await findEntry(transaction, id);
    if (entry) await transaction.objectStore("entries").put(change(entry));
    return entry !== undefined;
  });
}

function fetchUnchecked(id: string): Promise<{ entry: StoredEntry; blob: Blob | undefined }> {
  return read(async (transaction) => {
    const entry = await findEntry(transaction, id);
    if (!entry || entry.removed !== undefined) throw notFound();
    return { entry, blob: await transaction.objectStore("files").get(id) };
  });
}

export async function isWhole(blob: Blob, entry: StoredEntry, task?: Task): Promise<boolean> {
  return blob.size === entry.bytes && (await crc32Of(blob, task)) === entry.crc32;
}

/** A stored file takes up its room, even once erased, for as long as anything refers to it. A copy does not. */
async function detached(blob: Blob): Promise<Blob> {
  const bytes = blob.size <= MOST_COPIED_BYTES && (await blob.arrayBuffer().catch(() => undefined));
  return bytes ? new Blob([bytes], { type: blob.type }) : blob;
}

export async function fetchVerified(id: string, task?: Task): Promise<{ entry: StoredEntry; blob: Blob }> {
  const { entry, blob: stored } = await fetchUnchecked(id);
  const blob = stored && (await detached(stored));
  if (blob && (await isWhole(blob, entry, task))) return { entry, blob };
  throw new WeightroomError(
    "checksum",
    `"${entry.name}" is damaged: its stored bytes no longer match their checksum. Use an earlier checkpoint, or ` +
      "delete this one and restore it from a backup.",
  );
}
