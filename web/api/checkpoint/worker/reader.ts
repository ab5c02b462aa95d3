// Reads files for the wasm module, which waits for each range.
import type { Sources as Bindings } from "../../../generated/viewer/viewer";
import { type Failure, toFailure } from "../../errors";
import { isLink, type Progress, type Source, type Sources } from "../protocol";
import type { Link } from "../types";

const PROGRESS_EVERY_MS = 50;
const LARGEST_READ = 8 << 20;

export interface Surroundings {
  /** Fills `out`, or throws a `Failure`. */
  read(source: Source, offset: number, out: Uint8Array): void;
  post(message: Progress): void;
  /** Rejects with a `Failure` if one of the links that a call has read has changed. */
  confirmUnchanged?(links: Link[]): Promise<void>;
}

export class Reader implements Bindings {
  /** The message of the panic that a trap came from. */
  panic: string | undefined;
  readonly #surroundings: Surroundings;
  #files: Sources[] = [];
  #reported = 0;
  /** Of links. One that has failed is not tried again in the same call, since each try can take seconds. */
  #failures = new Map<number, Failure>();
  readonly #linksRead = new Set<Link>();

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** Starts a call that reads these files. */
  use(files: Sources[]): void {
    this.#files = files;
    this.#reported = Number.NEGATIVE_INFINITY;
  }

  /** Ends a call that reports each link's failure itself. */
  takeFailures(): Map<number, Failure> {
    const failures = this.#failures;
    this.#failures = new Map();
    this.#linksRead.clear();
    return failures;
  }

  /** Ends a call, and rejects if a link could not be read or has changed. */
  async confirm(): Promise<void> {
    const links = [...this.#linksRead];
    const [failure] = this.takeFailures().values();
    if (failure) throw failure;
    await this.#surroundings.confirmUnchanged?.(links);
  }

  source(id: number): Source {
    const source = this.#files.find((files) => files.has(id))?.get(id);
    if (!source) throw new Error(`file ${id} was not handed over`);
    return source;
  }

  size(id: number): number {
    return this.source(id).size;
  }

  read(id: number, offset: number, out: Uint8Array): string | undefined {
    const source = this.source(id);
    if (this.#failures.has(id)) return this.#failures.get(id)?.message;
    if (isLink(source)) this.#linksRead.add(source);
    try {
      for (let at = 0; at < out.length; at += LARGEST_READ) {
        this.#surroundings.read(source, offset + at, out.subarray(at, at + LARGEST_READ));
      }
      return undefined;
    } catch (thrown) {
      const failure = toFailure(thrown);
      if (isLink(source)) this.#failures.set(id, failure);
      return failure.message;
    }
  }

  progress(done: number, total: number): void {
    const now = performance.now();
    if (done < total && now - this.#reported < PROGRESS_EVERY_MS) return;
    this.#reported = now;
    this.#surroundings.post({ progress: [done, total] });
  }

  panicked(message: string): void {
    this.panic = message;
  }
}
