// Drives training from the worker, whose speed a hidden tab does not change, and keeps the page's copy of it fresh.
import { discarded } from "../../checkpoint/worker/garbage";
import { toFailure } from "../../errors";
import type { Advance, RunProgress } from "../generated";
import type { Autosave, TrainResult } from "../types";
import { Autosaver, type SaveKind } from "./autosaver";
import type { Session } from "./load";
import { notify } from "./notify";
import { Speedometer } from "./speedometer";

/** A crash costs the steps since the last snapshot. They are taken this often, within this share of the time. */
const SNAPSHOT_MILLISECONDS = 2000;
const SNAPSHOT_SHARE = 0.02;
/** Snapshots this large wait for the saves before them, so that few are in memory at once. */
const LARGE_SNAPSHOT_BYTES = 100e6;

/** A timer is clamped to 4 ms, and `scheduler.yield()` lets no message in. */
const yieldChannel = new MessageChannel();
function readMessages(): Promise<unknown> {
  return new Promise((resolve) => {
    yieldChannel.port1.onmessage = resolve;
    yieldChannel.port2.postMessage(null);
  });
}

export class Runner {
  readonly #session: Session;
  #autosaver: Autosaver | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #paused = false;
  /** Set while training. */
  #goal: number | undefined;
  #loss = Number.NaN;
  #snapshot = { time: 0, cost: 0, bytes: 0 };

  constructor(session: Session, autosave: Autosave | undefined) {
    this.#session = session;
    this.#autosaver = autosave && new Autosaver(autosave);
  }

  /** The session takes one call at a time. During training, others get their turn between slices. */
  use<T>(work: (session: Session) => T | Promise<T>): Promise<T> {
    const result = this.#queue.then(async () => {
      try {
        return await work(this.#session);
      } catch (error) {
        // The session has gone back to its last snapshot.
        if (toFailure(error).code === "diverged") this.#publish();
        throw error;
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Recovery repeats only steps, so any other change is followed by a snapshot. */
  change<T>(work: (session: Session) => T | Promise<T>, saveAs?: (result: T) => SaveKind | undefined): Promise<T> {
    return this.use(async (session) => {
      const result = await work(session);
      await this.#takeSnapshot(saveAs?.(result));
      notify({ notice: "structure", model: session.model(), structure: session.structure() });
      this.#publish();
      return result;
    });
  }

  /** A change to the model, which is autosaved at once so that a reload does not undo it. */
  async edit<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const result = await this.change(work, () => "auto");
    await this.#autosaver?.idle();
    return result;
  }

  async recordDev(): Promise<void> {
    await this.change(
      (session) => session.recordDev(),
      (improved) => (improved ? "best" : undefined),
    );
    await this.#autosaver?.idle();
  }

  async setAutosave(autosave: Autosave | undefined): Promise<void> {
    await this.use(async () => {
      await this.#autosaver?.idle();
      this.#autosaver = autosave && new Autosaver(autosave);
    });
  }

  pause(): void {
    this.#paused = true;
  }

  /** Repeats steps that a lost worker had taken. Nothing is saved or reported, since that was done the first time. */
  catchUp(step: number): Promise<void> {
    return this.change(async (session) => {
      while (session.step() < step) this.#loss = ((await session.advance(step)) as Advance).loss;
    });
  }

  async train(goal: number): Promise<TrainResult> {
    [this.#paused, this.#goal] = [false, goal];
    let step = await this.use((session) => session.step());
    let outOfPatience = false;
    const speedometer = new Speedometer(step);
    try {
      if (this.#autosaver) await this.use(() => this.#takeSnapshot("auto"));
      while (step < goal && !this.#paused && !outOfPatience) {
        ({ step, outOfPatience } = await this.use(() => this.#slice(goal, speedometer)));
        if (step < goal) await readMessages();
      }
      if (step < goal && !Number.isNaN(this.#loss)) this.#loss = await this.use((session) => session.settle());
    } catch (error) {
      // A run that ended by itself must not look interrupted. After a crash it must, and the session is unusable.
      if (!["internal", "gpu-lost"].includes(toFailure(error).code)) await this.#finish();
      throw error;
    }
    await this.#finish();
    return { step, loss: this.#loss, ...(step < goal && { stopped: outOfPatience ? "early" : "paused" }) };
  }

  async #slice(goal: number, speedometer: Speedometer): Promise<Advance> {
    const advance: Advance = await this.#session.advance(goal);
    const { step, loss } = advance;
    this.#loss = loss;
    if (this.#autosaver && advance.improved) await this.#takeSnapshot("best");
    else if (this.#autosaver?.isDue) await this.#takeSnapshot("auto");
    else if (this.#snapshotIsDue(SNAPSHOT_MILLISECONDS)) await this.#takeSnapshot();

    const stepsPerSecond = speedometer.read(step, step === goal);
    if (stepsPerSecond !== undefined) {
      const batch = Math.min(this.#publish().settings.batchSize, this.#session.data.sizes.train);
      const speed = { imagesPerSecond: stepsPerSecond * batch, secondsLeft: (goal - step) / stepsPerSecond };
      notify({ notice: "event", event: { type: "progress", step, goal, loss, ...speed } });
    }
    return advance;
  }

  async #finish(): Promise<void> {
    this.#goal = undefined;
    await this.use(async () => {
      if (this.#autosaver || this.#snapshotIsDue(0)) await this.#takeSnapshot("auto");
      this.#publish();
    });
    await this.#autosaver?.idle();
  }

  #snapshotIsDue(interval: number): boolean {
    return performance.now() - this.#snapshot.time >= Math.max(interval, this.#snapshot.cost / SNAPSHOT_SHARE);
  }

  async #takeSnapshot(saveAs?: SaveKind): Promise<void> {
    if (this.#snapshot.bytes > LARGE_SNAPSHOT_BYTES) {
      await this.#autosaver?.idle();
      // Until a new task begins, what the saves held is still reachable.
      await new Promise((resolve) => setTimeout(resolve));
      discarded(this.#snapshot.bytes);
    }
    const started = performance.now();
    const { file, sound }: { file: Blob; sound: boolean } = await this.#session.snapshot();
    discarded(file.size);
    if (sound) {
      if (saveAs) this.#autosaver?.save(saveAs, file, this.#session.progress(), this.#goal);
      notify({ notice: "snapshot", step: this.#session.step(), file });
    } else if (saveAs) {
      this.#autosaver?.skip("The weights or the loss have exploded, so the earlier saves were kept. Lower the rate.");
    }
    this.#snapshot = { time: performance.now(), cost: performance.now() - started, bytes: file.size };
  }

  #publish(): RunProgress {
    const progress: RunProgress = this.#session.progress();
    notify({ notice: "progress", progress });
    return progress;
  }
}
