// Writes a run's automatic saves to the library, one at a time, while training goes on.
import { type NewEntry, putEntry } from "../../../library/store";
import { toFailure } from "../../errors";
import type { RunProgress } from "../generated";
import type { Autosave } from "../types";
import { notify } from "./notify";

const DEFAULT_SECONDS = 10;

export type SaveKind = "auto" | "best";

export class Autosaver {
  readonly #options: Autosave;
  /** If storage falls behind, a newer save of a kind takes the place of the one that is waiting. */
  readonly #waiting = new Map<NewEntry["kind"], NewEntry>();
  #writing: Promise<void> | undefined;
  #lastTime = 0;

  constructor(options: Autosave) {
    this.#options = options;
  }

  get isDue(): boolean {
    return performance.now() - this.#lastTime >= (this.#options.everySeconds ?? DEFAULT_SECONDS) * 1000;
  }

  /** `goal` marks a save made in mid-run. */
  save(kind: SaveKind, file: Blob, { step, revision, score }: RunProgress, goal?: number): void {
    const run = {
      ...this.#options.run,
      step,
      revision,
      ...(goal !== undefined && { goal }),
      ...(score && { devLoss: score.loss }),
      ...(score && !Number.isNaN(score.accuracy) && { devAccuracy: score.accuracy }),
    };
    const blob = new Blob([file], { type: "application/octet-stream" });
    this.#waiting.delete(kind);
    this.#waiting.set(kind, { name: run.name, blob, kind, run });
    if (kind === "auto") this.#lastTime = performance.now();
    this.#writing ??= this.#writeAll();
  }

  skip(message: string): void {
    this.#lastTime = performance.now();
    notify({ notice: "event", event: { type: "save-failed", error: { code: "diverged", message } } });
  }

  async idle(): Promise<void> {
    await this.#writing;
  }

  async #writeAll(): Promise<void> {
    const { keep } = this.#options;
    for (const [kind, waiting] of this.#waiting) {
      this.#waiting.delete(kind);
      const event = await putEntry(waiting, keep === undefined ? {} : { keep }).then(
        (entry) => ({ type: "saved", entry }) as const,
        (error) => ({ type: "save-failed", error: toFailure(error) }) as const,
      );
      notify({ notice: "event", event });
    }
    this.#writing = undefined;
  }
}
