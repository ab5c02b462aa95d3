// The library as the page sees it, kept current with every tab's changes.
import { batch, signal } from "@preact/signals";
import {
  type Checkpoint,
  type Failure,
  type LibraryEntry,
  library,
  type SaveOptions,
  type StorageUse,
  toFailure,
} from "../../api";
import { attempt, download, toast, toastError } from "../kit";
import { markKept } from "./unsaved";

/** A tab that crashes announces nothing, so runs that are going on elsewhere are looked at this often. */
const RUNNING_POLL_MS = 2000;

/** Newest first. */
export const entries = signal<LibraryEntry[]>([]);
export const removedEntries = signal<LibraryEntry[]>([]);
/** The last save of each run that stopped short of its goal and that no tab is training. */
export const interrupted = signal<LibraryEntry[]>([]);
/** The last save of each run that some tab is training. */
export const running = signal<LibraryEntry[]>([]);
export const storageUse = signal<StorageUse | undefined>(undefined);
/** Why the library cannot be read. */
export const storageFailure = signal<Failure | undefined>(undefined);
export const persistenceRefused = signal(false);

let refreshes = 0;
let poll: ReturnType<typeof setTimeout> | undefined;
let hasAskedToPersist = false;

export async function askToPersist(): Promise<boolean> {
  hasAskedToPersist = true;
  const agreed = await library.persist();
  persistenceRefused.value = !agreed;
  if (agreed) await refreshLibrary();
  return agreed;
}

export async function refreshLibrary(): Promise<void> {
  const mine = ++refreshes;
  try {
    const [list, removed, unfinished, use] = await Promise.all([
      library.list(),
      library.removed(),
      library.unfinished(),
      library.usage(),
    ]);
    if (mine !== refreshes) return;
    batch(() => {
      entries.value = list;
      removedEntries.value = removed;
      interrupted.value = unfinished.interrupted;
      running.value = unfinished.running;
      storageUse.value = use;
      storageFailure.value = undefined;
    });
    clearTimeout(poll);
    if (unfinished.running.length > 0) poll = setTimeout(refreshLibrary, RUNNING_POLL_MS);
    // Firefox puts the question to the user, so it waits until there is something to keep.
    if (list.length > 0 && !use.persistent && !hasAskedToPersist) void askToPersist();
  } catch (error) {
    if (mine === refreshes) storageFailure.value = toFailure(error);
  }
}

export function watchLibrary(): void {
  let isQueued = false;
  let last = refreshLibrary();
  // One refresh at a time, however fast the changes come.
  library.subscribe(() => {
    if (isQueued) return;
    isQueued = true;
    last = last.then(() => {
      isQueued = false;
      return refreshLibrary();
    });
  });
}

export async function downloadCheckpoint(checkpoint: Checkpoint, name: string): Promise<void> {
  await attempt(`Exporting ${name}`, async (task) => {
    const [file] = await checkpoint.export("safetensors", { name, ...task });
    if (file) download(file, file.name);
  });
}

/** Saves, and says so. If that fails, it says why, offers a download instead, and resolves with undefined. */
export function saveToLibrary(
  name: string,
  checkpoint: Checkpoint,
  options?: SaveOptions,
): Promise<string | undefined> {
  return attempt(`Saving ${name}`, async (task) => {
    try {
      const id = await library.save(name, checkpoint, { ...options, ...task });
      markKept(checkpoint);
      toast(`Saved "${name}" in this browser.`);
      return id;
    } catch (error) {
      if (!/^storage-|^newer-version$/.test(toFailure(error).code)) throw error;
      toastError(error, { label: "Download", run: () => downloadCheckpoint(checkpoint, name) });
      return undefined;
    }
  });
}
