// A few workers, so that a long scan never holds up a listing. Cancelling ends the worker.
import { WeightroomError } from "../errors";
import { Connection, type LinkWork, type Work } from "./connection";
import { type Held, isLink, type WorkerKind } from "./protocol";
import type { Task } from "./types";

const MOST_WORKERS = 6;
/** Most calls end within this time, which is less than a new worker costs: so wait before starting or ending one. */
const PATIENCE_MS = 60;
const IDLE_MS = 10_000;

export interface Job extends Task {
  /** Ends the work with this error if it takes longer. */
  limit?: { ms: number; error: WeightroomError };
}

class Pool {
  readonly #kind: WorkerKind;
  #idle: Connection[] = [];
  readonly #busy = new Set<Connection>();
  readonly #queue: ((connection: Connection) => void)[] = [];
  #growing: ReturnType<typeof setTimeout> | undefined;
  #shrinking: ReturnType<typeof setTimeout> | undefined;

  constructor(kind: WorkerKind) {
    this.#kind = kind;
  }

  run<T>(needed: Held[], work: LinkWork<T>, { signal, onProgress, limit }: Job = {}): Promise<T> {
    const queue = this.#queue;
    return new Promise((resolve, reject) => {
      const cancelled = () => reject(new WeightroomError("cancelled", "Cancelled."));
      if (signal?.aborted) return cancelled();
      let running: Connection | undefined;

      const abort = () => {
        cancelled();
        if (queue.includes(start)) queue.splice(queue.indexOf(start), 1);
        setTimeout(() => running?.end(), PATIENCE_MS);
      };
      const start = (connection: Connection) => {
        running = connection;
        this.#busy.add(connection);
        const timer = limit && setTimeout(() => connection.end(limit.error), limit.ms);
        connection
          .run(needed, work, (done, total) => signal?.aborted || onProgress?.(done, total))
          .finally(() => {
            running = undefined;
            clearTimeout(timer);
            signal?.removeEventListener("abort", abort);
            this.#release(connection);
          })
          .then(resolve, reject);
      };

      signal?.addEventListener("abort", abort, { once: true });
      queue.push(start);
      // Only the first in the queue starts the wait for another worker.
      if (queue.length === 1) this.#dispatch();
    });
  }

  #dispatch(mayGrow = false): void {
    this.#idle = this.#idle.filter(({ isEnded }) => !isEnded);
    for (const start of this.#queue.splice(0, this.#idle.length)) start(this.#idle.pop() as Connection);
    const hasRoom = () => this.#busy.size < MOST_WORKERS;
    if (this.#busy.size === 0 || (mayGrow && hasRoom())) this.#queue.shift()?.(new Connection(this.#kind));
    clearTimeout(this.#growing);
    if (this.#queue.length > 0 && hasRoom()) this.#growing = setTimeout(() => this.#dispatch(true), PATIENCE_MS);
  }

  /** Keeps one worker, so that the next call is quick and needs no network. */
  #shrink(): void {
    for (const connection of this.#idle.splice(0, this.#idle.length - 1)) connection.end();
    const [last] = this.#idle;
    void last?.endIfGrown(() => this.#idle.includes(last));
  }

  #release(connection: Connection): void {
    this.#busy.delete(connection);
    this.#idle.push(connection);
    this.#dispatch();
    clearTimeout(this.#shrinking);
    this.#shrinking = setTimeout(() => this.#shrink(), IDLE_MS);
  }
}

const forFiles = new Pool("files");
const forLinks = new Pool("links");

/** Runs `work` in a worker that holds the `needed` checkpoints. */
export function run<T>(needed: Held[], work: Work<T>, job?: Job): Promise<T> {
  const hasLinks = needed.some(({ files }) => [...files.values()].some(isLink));
  return (hasLinks ? forLinks : forFiles).run(needed, work, job);
}

/** Runs `work` in a worker that may reach other hosts. */
export function runWithLinks<T>(work: LinkWork<T>, job?: Job): Promise<T> {
  return forLinks.run([], work, job);
}
