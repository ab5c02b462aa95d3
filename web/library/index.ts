// The library: checkpoints kept in this browser, under this origin. docs/storage.md describes how.

import { pack, unpack } from "../api/checkpoint";
import type { Checkpoint, Task } from "../api/checkpoint/types";
import { WeightroomError } from "../api/errors";
import { subscribe } from "./changes";
import { isFull, type StoredEntry, write } from "./database";
import { newId } from "./id";
import { heldRuns } from "./run-lock";
import {
  allEntries,
  erase,
  eraseRemoved,
  fetchVerified,
  findEntry,
  notFound,
  publicEntry,
  putEntry,
  updateEntry,
} from "./store";
import type { LibraryEntry, Parent, RestoredBackup, RunSummary, StorageUse } from "./types";

export interface SaveOptions extends Task {
  /** The line of training that it belongs to. */
  run?: RunSummary;
  parent?: Parent;
}

function checkName(name: unknown): void {
  if (typeof name !== "string") throw new WeightroomError("invalid-argument", "A checkpoint's name must be a string.");
}

async function mustUpdate(id: string, change: (entry: StoredEntry) => StoredEntry): Promise<void> {
  if (!(await updateEntry(id, change))) throw notFound();
}

/** The newest entry of each run that was saved on the way to a goal, with whether a trainer has that run now. */
async function unfinishedRuns(): Promise<{ entry: LibraryEntry; held: boolean }[]> {
  // Asked before and after, so that a run that starts or ends in between is not taken for an interrupted one.
  const heldBefore = await heldRuns();
  const entries = await allEntries();
  const held = new Set([...heldBefore, ...(await heldRuns())]);
  const seen = new Set<string>();
  return entries.flatMap((entry) => {
    const { run, removed } = entry;
    if (!run || seen.has(run.id)) return [];
    seen.add(run.id);
    const isUnfinished = removed === undefined && run.goal !== undefined && run.step < run.goal;
    return isUnfinished ? [{ entry: publicEntry(entry), held: held.has(run.id) }] : [];
  });
}

export const library = {
  /** Stores a new entry, which is never pruned. Resolves with its id once the write is durable. */
  async save(name: string, checkpoint: Checkpoint, { run, parent, ...task }: SaveOptions = {}): Promise<string> {
    checkName(name);
    const blob = await pack(checkpoint, task);
    return (await putEntry({ name, blob, kind: "named", run, parent }, task)).id;
  },

  /** Newest first. */
  async list(): Promise<LibraryEntry[]> {
    return (await allEntries()).filter(({ removed }) => removed === undefined).map(publicEntry);
  },

  /** Rejects with `checksum` if the stored bytes are damaged. */
  async load(id: string, task?: Task): Promise<Checkpoint> {
    const { entry, blob } = await fetchVerified(id, task);
    return unpack(blob, entry.name);
  },

  /** The stored bytes, verified: a safetensors file. */
  async file(id: string, task?: Task): Promise<Blob> {
    return (await fetchVerified(id, task)).blob;
  },

  /** Naming an automatic save also keeps it from being pruned. */
  async rename(id: string, name: string): Promise<void> {
    checkName(name);
    await mustUpdate(id, (entry) => ({ ...entry, name, kind: "named" }));
  },

  /** Renames a run in each of its saves. Those that have a name of their own keep it. */
  async renameRun(id: string, name: string): Promise<void> {
    checkName(name);
    await write(async (transaction) => {
      const store = transaction.objectStore("entries");
      for (const entry of await store.index("run").getAll(String(id))) {
        const run = entry.run && { ...entry.run, name };
        await store.put({ ...entry, name: entry.kind === "named" ? entry.name : name, run });
      }
    });
  },

  /** Resolves with the id of a copy that records its origin. The copy of a run starts a run of its own. */
  async duplicate(id: string, name?: string, task?: Task): Promise<string> {
    const { entry, blob } = await fetchVerified(id, task);
    const copyName = name ?? `${entry.name} copy`;
    checkName(copyName);
    const parent = { name: entry.name, entry: id, step: entry.run?.step };
    const run = entry.run && { ...entry.run, id: newId(), name: copyName, parent, goal: undefined };
    return (await putEntry({ name: copyName, blob, kind: "named", run, parent }, task)).id;
  },

  /**
   * `undoRemove` brings it back for a week, or until a save needs the room. An unknown id is no error. A browser that
   * is over its quota allows only erasing for good, which is then done, or with `undoable` refused as `storage-full`.
   */
  async remove(id: string, { undoable = false }: { undoable?: boolean } = {}): Promise<void> {
    try {
      await updateEntry(id, (entry) => ({ removed: Date.now(), ...entry }));
    } catch (error) {
      if (undoable || !isFull(error)) throw error;
      await write(async (transaction) => {
        const entry = await findEntry(transaction, id);
        if (entry) await erase(transaction, [entry]);
      });
    }
  },

  undoRemove: (id: string): Promise<void> => mustUpdate(id, ({ removed: _removed, ...entry }) => entry),

  /** What `undoRemove` can bring back. */
  async removed(): Promise<LibraryEntry[]> {
    return (await allEntries()).filter(({ removed }) => removed !== undefined).map(publicEntry);
  },

  /** Frees the room of one removed entry, or of them all, for good. */
  async eraseRemoved(id?: string): Promise<void> {
    await write(async (transaction) => {
      if (id === undefined) return void (await eraseRemoved(transaction));
      const entry = await findEntry(transaction, id);
      if (entry?.removed !== undefined) await erase(transaction, [entry]);
    });
  },

  /** The last save of each run that stopped short of its goal (`interrupted`) or is still on its way (`running`). */
  async unfinished(): Promise<{ interrupted: LibraryEntry[]; running: LibraryEntry[] }> {
    const runs = await unfinishedRuns();
    const those = (isHeld: boolean) => runs.filter(({ held }) => held === isHeld).map(({ entry }) => entry);
    return { interrupted: those(false), running: those(true) };
  },

  /** Stops counting this entry's run as interrupted. The entry stays. */
  dismissInterrupted: (id: string): Promise<void> =>
    mustUpdate(id, (entry) => (entry.run ? { ...entry, run: { ...entry.run, goal: undefined } } : entry)),

  /** Calls `listener` after every change, made in any tab. Returns a function that unsubscribes. */
  subscribe,

  async usage(): Promise<StorageUse> {
    const bytes = (await allEntries()).reduce((sum, entry) => sum + entry.bytes, 0);
    const estimate = await navigator.storage?.estimate().catch(() => undefined);
    const persistent = await navigator.storage?.persisted().catch(() => false);
    return { bytes, quota: estimate?.quota, persistent: persistent ?? false };
  },

  /** Asks the browser never to clear the library by itself. Resolves with whether it agrees. */
  async persist(): Promise<boolean> {
    return (await navigator.storage?.persist?.().catch(() => false)) ?? false;
  },

  /** The whole library as one zip. `problems` names any damaged checkpoint, which is left out. */
  async backup(task?: Task): Promise<{ zip: File; problems: string[] }> {
    return (await import("./backup")).writeBackup(task);
  },

  /** Adds what a backup holds and the library lacks. It replaces nothing that is whole. */
  async restoreBackup(zip: Blob, task?: Task): Promise<RestoredBackup> {
    return (await import("./backup")).readBackup(zip, task);
  },
};
