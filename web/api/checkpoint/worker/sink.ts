// Collects an export: ranges of the sources by reference, and new bytes in memory or, past a size, in a scratch file.
import type { Sink } from "../../../generated/viewer/viewer";
import { isLink, type Written } from "../protocol";
import { scratchFolder } from "../scratch";
import type { Reader } from "./reader";

/** Enough for the headers of an export whose values all go by reference. */
const KEPT_IN_MEMORY = 4 << 20;
const NO_ROOM =
  "The browser has no room to prepare this export. Free some disk space, leave a private window, or export fewer variables.";

interface SyncHandle {
  write(bytes: Uint8Array, options: { at: number }): number;
  close(): void;
}

interface Scratch {
  file: FileSystemFileHandle;
  access: SyncHandle;
  remove(): Promise<void>;
}

/** A range of the scratch file. */
interface Spilled {
  start: number;
  end: number;
}

const isSpilled = (part: unknown): part is Spilled => Object.hasOwn(Object(part), "start");

/** Nothing where the browser has no private file system, as in some private windows. */
async function openScratch(name: string): Promise<Scratch | undefined> {
  try {
    const folder = await scratchFolder();
    const file = await folder.getFileHandle(name, { create: true });
    const access = await (
      file as unknown as { createSyncAccessHandle(): Promise<SyncHandle> }
    ).createSyncAccessHandle();
    return { file, access, remove: () => folder.removeEntry(name).catch(() => {}) };
  } catch {
    return undefined;
  }
}

class Collector implements Sink {
  readonly files: { name: string; parts: (BlobPart | Spilled)[] }[] = [];
  spilled = 0;
  #inMemory = 0;
  readonly #reader: Reader;
  readonly #scratch: SyncHandle | undefined;

  constructor(reader: Reader, scratch: SyncHandle | undefined) {
    this.#reader = reader;
    this.#scratch = scratch;
  }

  get #parts() {
    return this.files.at(-1)?.parts ?? [];
  }

  begin(name: string): void {
    this.files.push({ name, parts: [] });
  }

  canRefer(file: number): boolean {
    return !isLink(this.#reader.source(file));
  }

  refer(file: number, offset: number, size: number): void {
    this.#parts.push((this.#reader.source(file) as File).slice(offset, offset + size));
  }

  write(bytes: Uint8Array): string | undefined {
    try {
      if (this.#scratch && this.#inMemory + bytes.length > KEPT_IN_MEMORY) return this.#spill(this.#scratch, bytes);
      this.#parts.push(bytes.slice().buffer);
      this.#inMemory += bytes.length;
      return undefined;
    } catch {
      return NO_ROOM;
    }
  }

  #spill(scratch: SyncHandle, bytes: Uint8Array): string | undefined {
    const start = this.spilled;
    // Chromium can report a failed write as a huge count.
    if (scratch.write(bytes, { at: start }) !== bytes.length) return NO_ROOM;
    this.spilled += bytes.length;
    const last = this.#parts.at(-1);
    if (isSpilled(last)) last.end = this.spilled;
    else this.#parts.push({ start, end: this.spilled });
    return undefined;
  }
}

/** `scratchName` is given for an export that may be too large for memory. */
export async function collect(reader: Reader, scratchName: string | undefined, write: (sink: Sink) => void) {
  const scratch = scratchName ? await openScratch(scratchName) : undefined;
  const collector = new Collector(reader, scratch?.access);
  let isNeeded = false;
  try {
    write(collector);
    isNeeded = collector.spilled > 0;
  } finally {
    scratch?.access.close();
    if (!isNeeded) await scratch?.remove();
  }
  const spill = (isNeeded && (await scratch?.file.getFile())) || new Blob();
  return collector.files.map(
    ({ name, parts }): Written => ({
      name,
      parts: parts.map((part) => (isSpilled(part) ? spill.slice(part.start, part.end) : part)),
    }),
  );
}
