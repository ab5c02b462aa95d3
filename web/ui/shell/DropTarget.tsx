// The whole window takes dropped files and folders, unless a part of the page has taken the drop for itself.
import { useEffect, useState } from "preact/hooks";
import { compareCards } from "../compare/CompareTab";
import { attempt, Icon, toast } from "../kit";
import { addCardsToMerge } from "../merge/parts";
import { activeTab, type OpenCheckpoint, openFiles, type Tab } from "../state";
import { SKIPPED_FOLDERS } from "./skipped-folders";

/** Files that are dropped on these tabs are meant for them. */
const TAB_USES: Partial<Record<Tab, (cards: OpenCheckpoint[]) => void>> = {
  compare: compareCards,
  merge: addCardsToMerge,
};

async function filesUnder(entry: FileSystemEntry, signal: AbortSignal): Promise<File[]> {
  if (signal.aborted) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    // The module takes a name with "/" in it as a path. This copies no bytes.
    return [new File([file], entry.fullPath.slice(1), { lastModified: file.lastModified })];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: File[][] = [];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return files.flat();
    const wanted = some.filter((child) => !SKIPPED_FOLDERS.has(child.name));
    files.push(...(await Promise.all(wanted.map((child) => filesUnder(child, signal)))));
  }
}

async function takeDrop({ items }: DataTransfer): Promise<void> {
  // The items can be read only during the event.
  const dropped = [...items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = await attempt("Reading the folder", async ({ signal }) => {
    const found = await Promise.all(
      dropped.map(({ entry, file }) => (entry?.isDirectory ? filesUnder(entry, signal) : file ? [file] : [])),
    );
    return signal.aborted ? undefined : found.flat();
  });
  if (!files) return;
  if (files.length === 0) return toast("That folder has no files in it.", { tone: "warn" });
  const take = TAB_USES[activeTab.value];
  const cards = await openFiles(files, { show: !take });
  take?.(cards);
}

export function DropTarget() {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const isOurs = (event: DragEvent) => !event.defaultPrevented && event.dataTransfer?.types.includes("Files");
    const listening = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", listener: (event: DragEvent) => void) =>
      addEventListener(type, listener, { signal: listening.signal });
    on("dragover", (event) => {
      setOver(Boolean(isOurs(event)));
      if (isOurs(event)) event.preventDefault();
    });
    on("dragleave", (event) => event.relatedTarget || setOver(false));
    on("drop", (event) => {
      setOver(false);
      if (!isOurs(event) || !event.dataTransfer) return;
      event.preventDefault();
      void takeDrop(event.dataTransfer);
    });
    return () => listening.abort();
  }, []);
  return (
    <div class="drop-target" hidden={!isOver} aria-hidden="true">
      <span>
        <Icon name="upload" size={18} /> Drop to open. Nothing leaves this tab.
      </span>
    </div>
  );
}
