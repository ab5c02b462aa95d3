// One viewer worker, and the checkpoints that it holds.
import { type Remote, wrap } from "comlink";
import { loadViewer, startWorker } from "#platform";
import { toError, toFailure, WeightroomError } from "../errors";
import type { LinkCalls } from "../links/protocol";
import type { Held, Progress, Thread, WorkerKind } from "./protocol";
import type { Task } from "./types";
import type { Calls } from "./worker/calls";

export type Work<T> = (calls: Remote<Calls>) => Promise<T>;
/** For a worker of the kind `links`. */
export type LinkWork<T> = (calls: Remote<Calls & LinkCalls>) => Promise<T>;

const CHECKPOINTS_KEPT = 4;

let compiled: Promise<WebAssembly.Module> | undefined;

function notLoaded(cause: string): WeightroomError {
  const remedy = "Check the connection and try again, or reload the page.";
  return new WeightroomError("download-failed", `The viewer could not be loaded (${cause}). ${remedy}`);
}

/** Here and not in the worker, so that the worker is one file which any bundler can copy, and restarts are quick. */
async function compile(): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(await loadViewer());
  } catch (error) {
    compiled = undefined;
    throw notLoaded(toFailure(error).message);
  }
}

export class Connection {
  isEnded = false;
  readonly #worker: Thread;
  readonly #calls: Remote<Calls & LinkCalls>;
  /** The least recently used first. */
  #held: number[] = [];
  #isStarted = false;
  #onProgress: Task["onProgress"];
  #reject: ((error: Error) => void) | undefined;

  constructor(kind: WorkerKind) {
    this.#worker = startWorker(kind, (cause) => this.end(notLoaded(cause)));
    this.#calls = wrap(this.#worker);
    this.#worker.addEventListener("message", (event) => {
      const { progress } = (event as MessageEvent<Partial<Progress>>).data;
      if (progress) this.#onProgress?.(...progress);
    });
  }

  holds({ id }: Held): boolean {
    return this.#held.includes(id);
  }

  /** One at a time. */
  run<T>(needed: Held[], work: LinkWork<T>, onProgress: Task["onProgress"]): Promise<T> {
    this.#onProgress = onProgress;
    return new Promise<T>((resolve, reject) => {
      this.#reject = reject;
      this.#prepare(needed)
        .then(() => work(this.#calls))
        .then(resolve, async (thrown) => reject(await this.#explain(thrown)));
    }).finally(() => {
      this.#onProgress = this.#reject = undefined;
    });
  }

  async endIfGrown(isIdle: () => boolean): Promise<void> {
    if ((await this.#calls.hasGrown()) && isIdle()) this.end();
  }

  /** A call that has not been answered rejects with `reason`. */
  end(reason: Error = new WeightroomError("cancelled", "Cancelled.")): void {
    this.isEnded = true;
    this.#worker.terminate();
    this.#reject?.(reason);
  }

  async #prepare(needed: Held[]): Promise<void> {
    if (!this.#isStarted) {
      compiled ??= compile();
      await this.#calls.start(await compiled);
      this.#isStarted = true;
    }
    const added = [...new Set(needed)].filter((checkpoint) => !this.holds(checkpoint));
    const ids = new Set(needed.map(({ id }) => id));
    const others = this.#held.filter((id) => !ids.has(id));
    const released = others.splice(0, Math.max(0, others.length + ids.size - CHECKPOINTS_KEPT));
    this.#held = [...others, ...ids];
    if (added.length + released.length > 0) await this.#calls.hold(added, released);
  }

  async #explain(thrown: unknown): Promise<WeightroomError> {
    if (thrown instanceof DOMException && thrown.name === "DataCloneError") {
      return new WeightroomError("invalid-argument", `An argument is not plain data: ${thrown.message}`);
    }
    const error = toError(thrown);
    if (error.code !== "internal") {
      if (!this.#isStarted) this.end(error);
      return error;
    }
    // After a trap the module's memory cannot be trusted.
    const cause = (await this.#calls.lastPanic()) ?? error.message;
    const remedy = "Nothing is lost. It may have run out of memory; if not, please report this with the file.";
    const crash = new WeightroomError("internal", `The viewer stopped (${cause}). ${remedy}`);
    this.end(crash);
    return crash;
  }
}
