// The other workers that share a CPU trainer's work. The engine calls these methods, and decides what is worth sharing.
// Helpers take shares of single layers through shared memory. Replicas hold the whole model, and need none.
import { type Remote, wrap } from "comlink";
import { collect, createMailbox, hasFailed, type Mailbox, post } from "./mailbox";
import type { member } from "./member";

const MOST_THREADS = 16;
/** Replicas are ended after this long without work, since each holds a copy of the model. */
const REPLICA_IDLE_MS = 15_000;

/** Another worker that runs this one's script. */
class Colleague {
  readonly #worker = new Worker(self.location.href, { type: "module" });
  readonly #member = wrap<typeof member>(this.#worker);
  readonly #failure = new Promise<never>((_, reject) => this.#worker.addEventListener("error", reject));

  constructor() {
    // Left alone, its error would count as this worker's too.
    this.#worker.addEventListener("error", (event) => event.preventDefault());
  }

  call<T>(work: (remote: Remote<typeof member>) => Promise<T>): Promise<T> {
    return Promise.race([work(this.#member), this.#failure]);
  }

  end(): void {
    this.#worker.terminate();
  }
}

export class Crew {
  readonly #engine: WebAssembly.Module;
  /** Besides this one. */
  readonly #threads: number;
  /** Undefined until helpers are first wanted. */
  #mailboxes: Mailbox[] | undefined;
  #replicas: Colleague[] = [];
  #mostReplicas: number;
  #version: string | undefined;
  #questions = 0;
  #idleTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(engine: WebAssembly.Module, threads = navigator.hardwareConcurrency) {
    this.#engine = engine;
    this.#threads = Math.min(threads, MOST_THREADS) - 1;
    this.#mostReplicas = this.#threads;
  }

  readyHelpers(): number {
    // Replicas that are at work have the other cores.
    if (!crossOriginIsolated || this.#questions > 0) return 0;
    if (!this.#mailboxes) {
      for (let count = 0; count < this.#threads; count++) void this.#startHelper();
    }
    this.#mailboxes = this.#mailboxes?.filter((mailbox) => !hasFailed(mailbox)) ?? [];
    return this.#mailboxes.length;
  }

  mailboxOf(helper: number): Float32Array {
    return this.#mailbox(helper).values;
  }

  wakeHelper(helper: number): void {
    post(this.#mailbox(helper));
  }

  waitForHelper(helper: number): boolean {
    return collect(this.#mailbox(helper));
  }

  mostReplicas(): number {
    return this.#mostReplicas;
  }

  replicasHolding(version: string): number {
    return version === this.#version ? this.#replicas.length : 0;
  }

  async loadReplicas(version: string, count: number, blueprint: object): Promise<number> {
    await this.#withReplicas(() => {
      for (const spare of this.#replicas.splice(count)) spare.end();
      while (this.#replicas.length < count) this.#replicas.push(new Colleague());
      this.#version = version;
      const load = (replica: Colleague) => replica.call((remote) => remote.loadReplica(this.#engine, blueprint));
      return Promise.all(this.#replicas.map(load));
    });
    return count;
  }

  askReplica(replica: number, question: object): Promise<Float32Array> {
    return this.#withReplicas(() => {
      const colleague = this.#replicas[replica];
      if (!colleague) throw new Error(`There is no replica ${replica}.`);
      return colleague.call((remote) => remote.askReplica(question));
    });
  }

  #mailbox(helper: number): Mailbox {
    const mailbox = this.#mailboxes?.[helper];
    if (!mailbox) throw new Error(`There is no helper ${helper}.`);
    return mailbox;
  }

  async #startHelper(): Promise<void> {
    try {
      const mailbox = createMailbox();
      await new Colleague().call((remote) => remote.startHelping(this.#engine, mailbox));
      this.#mailboxes?.push(mailbox);
    } catch (error) {
      console.warn("A helper did not start, so training uses one core fewer.", error);
    }
  }

  /** After a failure the engine does the work itself, with the same result. */
  async #withReplicas<T>(work: () => Promise<T>): Promise<T> {
    clearTimeout(this.#idleTimer);
    this.#questions++;
    try {
      return await work();
    } catch (error) {
      console.warn("A copy of the model failed, so no more are made.", error);
      this.#mostReplicas = 0;
      throw error;
    } finally {
      this.#questions--;
      if (this.#questions === 0) this.#idleTimer = setTimeout(() => this.#endReplicas(), REPLICA_IDLE_MS);
    }
  }

  #endReplicas(): void {
    for (const replica of this.#replicas.splice(0)) replica.end();
  }
}
