// One worker, from its start to its end, however that comes.
import { type Remote, wrap } from "comlink";
import { toError, WeightroomError } from "../errors";
import type { Notice } from "./protocol";
import type { TrainerOptions } from "./types";
import type { Host } from "./worker";

export type Work<T> = (host: Remote<Host>) => Promise<T>;

export const CRASHED = "crashed";

export class Connection {
  readonly #worker = new Worker(new URL("./worker/index.ts", import.meta.url), { type: "module" });
  readonly #host = wrap<Host>(this.#worker);
  readonly #pending = new Set<(error: Error) => void>();
  #ended: Error | undefined;

  constructor(listener: (notice: Notice) => void = () => {}) {
    this.#worker.addEventListener("message", ({ data }: MessageEvent<Notice>) => {
      if (this.#ended || !data.notice) return;
      if (data.notice === "fatal") this.#crash(data.message);
      else if (data.notice === "alive") navigator.locks.request(data.lock, () => this.#crash("the worker was ended"));
      else listener(data);
    });
    this.#worker.addEventListener("error", (event) => {
      event.preventDefault();
      this.#crash(event.message ?? "its script could not be loaded");
    });
  }

  /** Rejects with `crashed` if the worker dies, or fails in a way that leaves it unusable. */
  run<T>(work: Work<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#ended) return reject(this.#ended);
      this.#pending.add(reject);
      const fail = (thrown: unknown) => {
        const error = toError(thrown);
        if (thrown instanceof DOMException && thrown.name === "DataCloneError") {
          reject(new WeightroomError("invalid-argument", `An argument is not plain data: ${error.message}`));
        } else if (error.code === "internal" || error.code === "gpu-lost") this.#crash(error.message);
        else reject(error);
      };
      work(this.#host)
        .then(resolve, fail)
        .finally(() => this.#pending.delete(reject));
    });
  }

  /** Calls that have not been answered reject with `reason`. */
  end(reason: Error): void {
    this.#ended ??= reason;
    this.#worker.terminate();
    for (const reject of this.#pending) reject(this.#ended);
    this.#pending.clear();
  }

  #crash(cause: string): void {
    const firstLines = cause.split("\n").slice(0, 2).join(" ").slice(0, 300);
    this.end(new WeightroomError(CRASHED, `The training worker stopped (${firstLines}).`));
  }
}

/** Runs one call in a worker that is ended afterwards. */
export async function inOwnWorker<T>(
  work: Work<T>,
  { onProgress, signal }: Pick<TrainerOptions, "onProgress" | "signal"> = {},
): Promise<T> {
  const connection = new Connection((notice) => notice.notice === "loading" && onProgress?.(notice.progress));
  const end = () => connection.end(new WeightroomError("cancelled", "The call was cancelled."));
  signal?.addEventListener("abort", end);
  try {
    if (signal?.aborted) end();
    return await connection.run(work);
  } finally {
    signal?.removeEventListener("abort", end);
    end();
  }
}
