// What passes between a trainer and its worker, besides the calls of `Host`.
import type { ReadData } from "./data-files";
import type { Model, RunProgress, RunStructure } from "./generated";
import type { Source } from "./source";
import type { Autosave, Backend, LoadProgress, TrainerEvent, TrainerOptions } from "./types";

export interface StartRequest {
  backend: Backend;
  /** Undefined is MNIST too, unless `source` was trained on something else. */
  data: "mnist" | ReadData | null | undefined;
  source?: Source | undefined;
  options: Omit<TrainerOptions, "from" | "data" | "backend" | "threads" | "autosave" | "onProgress" | "signal">;
  autosave?: Autosave | undefined;
  threads?: number | undefined;
}

export interface Snapshot {
  step: number;
  /** A checkpoint file. */
  file: Blob;
}

/** Notices share a channel with the answers to calls, so one sent during a call arrives before its answer. */
export type Notice =
  /** The worker holds the Web Lock of this name for as long as it lives. */
  | { notice: "alive"; lock: string }
  | { notice: "loading"; progress: LoadProgress }
  | { notice: "structure"; model: Model; structure: RunStructure }
  | { notice: "progress"; progress: RunProgress }
  | ({ notice: "snapshot" } & Snapshot)
  | { notice: "event"; event: TrainerEvent }
  | { notice: "fatal"; message: string };
