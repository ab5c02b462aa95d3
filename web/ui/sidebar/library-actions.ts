// What the user can do with the library. Each action shows its own progress and outcome.
import { type LibraryEntry, library, toFailure } from "../../api";
import { askName, attempt, download, toast } from "../kit";
import {
  closeOpen,
  current,
  entryLabel,
  loadEntry,
  type OpenCheckpoint,
  pickAndOpen,
  saveToLibrary,
  showEntry,
} from "../state";
import { trainFrom } from "../train";

export async function trainEntry(entry: LibraryEntry): Promise<void> {
  const checkpoint = await loadEntry(entry);
  if (checkpoint) await trainFrom(checkpoint, entry);
}

export async function renameEntry(entry: LibraryEntry): Promise<void> {
  const name = await askName({ title: "Rename checkpoint", action: "Rename", name: entry.name });
  if (name === undefined) return;
  await attempt("Renaming", async () => {
    await library.rename(entry.id, name);
    if (current.value?.unchangedEntry.value?.id === entry.id) await showEntry({ ...entry, name, kind: "named" });
  });
}

export async function duplicateEntry(entry: LibraryEntry): Promise<void> {
  const name = `${entry.name} copy`;
  const id = await attempt(`Copying ${entry.name}`, (task) => library.duplicate(entry.id, name, task));
  if (id) toast(`Saved "${name}" in this browser.`);
}

/** A copy of what is open, edits included, in the library. */
export async function duplicateOpen(open: OpenCheckpoint): Promise<void> {
  const entry = open.unchangedEntry.value;
  if (entry) await duplicateEntry(entry);
  else await saveToLibrary(`${open.name} copy`, open.checkpoint.value, { parent: open.asParent() });
}

export async function downloadEntry(entry: LibraryEntry): Promise<void> {
  const blob = await attempt(`Checking ${entry.name}`, (task) => library.file(entry.id, task));
  const stem = entry.name.replace(/\.safetensors$/, "");
  const needsStep = entry.run && entry.kind !== "named";
  if (blob) download(blob, `${needsStep ? `${stem}-step-${entry.run?.step}` : stem}.safetensors`);
}

export async function undoRemove(...removed: LibraryEntry[]): Promise<void> {
  await attempt(`Bringing back ${removed[0]?.name}`, async () => {
    for (const { id } of removed) await library.undoRemove(id);
  });
}

/** `title` names them all in a message. */
async function remove(doomed: LibraryEntry[], title: string, undoable = true): Promise<void> {
  await attempt(`Deleting ${title}`, async () => {
    const shown = doomed.some(({ id }) => id === current.value?.unchangedEntry.value?.id) ? current.value : undefined;
    try {
      for (const { id } of doomed) await library.remove(id, { undoable });
    } catch (error) {
      if (!undoable || toFailure(error).code !== "storage-full") throw error;
      const action = { label: "Delete for good", run: () => remove(doomed, title, false) };
      toast(`Storage is so full that deleting ${title} could not be undone.`, { tone: "bad", action });
      return;
    }
    if (shown) closeOpen(shown);
    const action = undoable ? { label: "Undo", run: () => undoRemove(...doomed) } : undefined;
    toast(`Deleted ${title}.`, { tone: "info", action });
  });
}

export function removeEntry(entry: LibraryEntry): Promise<void> {
  return remove([entry], `"${entryLabel(entry)}"`);
}

export function removeRun(saves: LibraryEntry[]): Promise<void> {
  return remove(saves, `all ${saves.length} saves of "${saves[0]?.run?.name}"`);
}

export async function uploadToLibrary(): Promise<void> {
  for (const open of await pickAndOpen()) await saveToLibrary(open.name, open.original);
}
