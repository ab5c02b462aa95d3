// Reads files for the wasm module, which waits for each range.
import type { Sources as Bindings } from "../../../generated/viewer/viewer";
import type { Progress, Sources } from "../protocol";
import { discarded } from "./garbage";

const PROGRESS_EVERY_MS = 50;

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
    const changed = `${file.name} has been changed, moved or deleted since it was picked. Open it again.`;
    try {
      const buffer = this.#reader.readAsArrayBuffer(file.slice(offset, offset + out.length));
      if (buffer.byteLength !== out.length) return changed;
      out.set(new Uint8Array(buffer));
    } catch {
      return changed;
    }
    discarded(out.length);
    return undefined;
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
