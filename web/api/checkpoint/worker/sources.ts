// Reads files for the wasm module, which waits for each range.
import type { Sources as Bindings } from "../../../generated/viewer/viewer";
import type { Progress, Sources } from "../protocol";
import { discarded } from "./garbage";

const PROGRESS_EVERY_MS = 50;
const LARGEST_READ = 8 << 20;

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

export class Reader implements Bindings {
  /** The message of the panic that a trap came from. */
  panic: string | undefined;
  readonly #reader = new FileReaderSync();
  #files: Sources[] = [];
  #reported = 0;

  /** Starts a call that reads these files. */
  use(files: Sources[]): void {
    this.#files = files;
    this.#reported = Number.NEGATIVE_INFINITY;
  }

  file(id: number): File {
    const file = this.#files.find((files) => files.has(id))?.get(id);
    if (!file) throw new Error(`file ${id} was not handed over`);
    return file;
  }

  size(id: number): number {
    return this.file(id).size;
  }

  read(id: number, offset: number, out: Uint8Array): string | undefined {
    const file = this.file(id);
    for (let at = 0; at < out.length; at += LARGEST_READ) {
      if (!this.#fill(out.subarray(at, at + LARGEST_READ), file, offset + at)) {
        return `${file.name} has been changed, moved or deleted since it was picked. Open it again.`;
      }
    }
    return undefined;
  }

  #fill(out: Uint8Array, file: File, offset: number): boolean {
    try {
      const bytes = new Uint8Array(this.#reader.readAsArrayBuffer(file.slice(offset, offset + out.length)));
      out.set(bytes);
      discarded(bytes.length);
      return bytes.length === out.length;
    } catch {
      return false;
    }
  }

  progress(done: number, total: number): void {
    const now = performance.now();
    if (done < total && now - this.#reported < PROGRESS_EVERY_MS) return;
    this.#reported = now;
    postMessage({ progress: [done, total] } satisfies Progress);
  }

  panicked(message: string): void {
    this.panic = message;
  }
}
