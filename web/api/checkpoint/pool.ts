// A few workers, so that a long scan never holds up a listing. Cancelling ends the worker.
import { WeightroomError } from "../errors";
import { Connection, type Work } from "./connection";
import type { Held } from "./protocol";
import type { Task } from "./types";

const MOST_WORKERS = 6;
/** Most calls end within this time, which is less than a new worker costs: so wait before starting or ending one. */
const PATIENCE_MS = 60;
const IDLE_MS = 10_000;

export interface Job extends Task {
  /** Ends the work with this error if it takes longer. */
  limit?: { ms: number; error: WeightroomError };
}

let idle: Connection[] = [];
const busy = new Set<Connection>();
const queue: ((connection: Connection) => void)[] = [];
let growing: ReturnType<typeof setTimeout> | undefined;
let shrinking: ReturnType<typeof setTimeout> | undefined;

function dispatch(mayGrow = false): void {
  idle = idle.filter(({ isEnded }) => !isEnded);
  for (const start of queue.splice(0, idle.length)) start(idle.pop() as Connection);
  if (busy.size === 0 || (mayGrow && busy.size < MOST_WORKERS)) queue.shift()?.(new Connection());
  clearTimeout(growing);
  if (queue.length > 0 && busy.size < MOST_WORKERS) growing = setTimeout(dispatch, PATIENCE_MS, true);
}

/** Keeps one worker, so that the next call is quick and needs no network. */
function shrink(): void {
  for (const connection of idle.splice(0, idle.length - 1)) connection.end();
  const [last] = idle;
  void last?.endIfGrown(() => idle.includes(last));
}

function release(connection: Connection): void {
  busy.delete(connection);
  idle.push(connection);
  dispatch();
  clearTimeout(shrinking);
  shrinking = setTimeout(shrink, IDLE_MS);
}

/** Runs `work` in a worker that holds the `needed` checkpoints. */
export function run<T>(needed: Held[], work: Work<T>, { signal, onProgress, limit }: Job = {}): Promise<T> {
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
      busy.add(connection);
      const timer = limit && setTimeout(() => connection.end(limit.error), limit.ms);
      connection
        .run(needed, work, (done, total) => signal?.aborted || onProgress?.(done, total))
        .finally(() => {
          running = undefined;
          clearTimeout(timer);
          signal?.removeEventListener("abort", abort);
          release(connection);
        })
        .then(resolve, reject);
    };

    signal?.addEventListener("abort", abort, { once: true });
    queue.push(start);
    // Only the first in the queue starts the wait for another worker.
    if (queue.length === 1) dispatch();
  });
}
