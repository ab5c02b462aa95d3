import type { LibraryEntry, RunIdentity } from "../../library/types";
import type { Checkpoint } from "../checkpoint/types";
import type { Failure } from "../errors";
import type { DataFiles, DataSummary } from "./data-types";
import type { ImportReport } from "./import-types";
import type { Layer, Model, Preset, Settings } from "./model";

export type Backend = "webgpu" | "cpu";

export interface TrainerOptions extends Partial<Settings> {
  /** Default: "mlp". With `from`, it replaces the saved or guessed model, and variables that still fit are kept. */
  model?: Preset | Model;
  /** A run saved here resumes exactly. For another framework's checkpoint, the model is worked out and loaded. */
  from?: Checkpoint;
  /** Default: "auto", which is WebGPU on a hardware adapter, else the CPU. "webgpu" rejects rather than fall back. */
  backend?: "auto" | Backend;
  /** Default: "mnist". A run that was saved on your own files rejects with `data-required` without them. */
  data?: "mnist" | DataFiles;
  /** Goes on with `from` although the data differs from what it was saved with, instead of `data-changed`. */
  allowNewData?: boolean;
  /** With `from`: replaces the last layer with a new one that has an output for each class of the data. */
  newHead?: boolean;
  /** Saves to the library while training. Rejects with `run-busy` if another trainer, in any tab, has this run. */
  autosave?: Autosave;
  onProgress?: (progress: LoadProgress) => void;
  /** Cancels the creation, which then rejects with `cancelled`. */
  signal?: AbortSignal;
}

export interface Autosave {
  run: RunIdentity;
  /** Default: 10. There is also a save when `train` starts and ends, after each edit, and for each new best dev loss. */
  everySeconds?: number;
  /** How many automatic saves of this run stay, besides the best. Default: 3. */
  keep?: number;
}

export interface LoadProgress {
  stage: "engine" | "data" | "model";
  /** From 0 to 1, where it is known. */
  fraction?: number;
}

export interface Score {
  loss: number;
  accuracy: number;
}

export interface History {
  /** The mean training loss of the steps up to `step`. Points are joined in pairs as a run grows. */
  train: { step: number; loss: number }[];
  dev: ({ step: number } & Score)[];
}

export interface LayerInfo {
  output: number[];
  parameters: number;
  frozen: boolean;
}

export interface RunStatus {
  step: number;
  stepsPerEpoch: number;
  /** The rate of the next step, with the schedule applied. */
  learningRate: number;
  settings: Settings;
  /** One for each of `model.layers`. */
  layers: LayerInfo[];
  /** Layers that the last edit of the stack initialised. */
  newLayers: string[];
  history: History;
  /** The dev evaluation with the lowest loss. */
  best?: { step: number } & Score;
  /** The framework that the model came from, if `sourceCheckpoint` can give it back. */
  importedFrom?: string;
}

export type TrainerEvent =
  /** A few times a second while training, with `trainer.status` up to date. */
  | { type: "progress"; step: number; goal: number; loss: number; imagesPerSecond: number; secondsLeft: number }
  | { type: "saved"; entry: LibraryEntry }
  /** Training goes on. */
  | { type: "save-failed"; error: Failure }
  /** The GPU was lost or the worker trapped, and a new worker took over from the snapshot at `step`. */
  | { type: "recovered"; message: string; step: number; backend: Backend };

export interface TrainResult {
  step: number;
  /** Of the last batch. */
  loss: number;
  /** Set when training ended before the amount asked for. */
  stopped?: "paused" | "early";
}

export interface Analysis extends Score {
  /** `confusion[label][predicted]` is a count of examples. */
  confusion: number[][];
  /** The most confident wrong answers, worst first. */
  mistakes: { index: number; label: number; predicted: number; confidence: number; input: Float32Array }[];
}

export interface RestoreOptions {
  strict?: boolean;
  /** Reports without changing anything. */
  dryRun?: boolean;
}

export interface RestoreReport {
  restored: string[];
  missing: string[];
  unused: string[];
  mismatched: string[];
  /** Both shapes of each of `mismatched`. */
  shapes: { name: string; model: number[]; source: number[] }[];
  /** For a missing variable, an unused one of the same shape and a similar name. */
  suggestions: { missing: string; unused: string }[];
}

/** What a new layer stack does to each variable. */
export interface LayerPlan {
  layers: LayerInfo[];
  variables: { name: string; layer: string; shape: number[]; fate: "kept" | "new" | "reshaped" | "removed" }[];
}

/** Calls run in the order they were made. `pause`, `configure` and the ones that only read do not wait for `train`. */
export interface Trainer {
  readonly backend: Backend;
  /** Why this backend, as a sentence. */
  readonly backendReason: string;
  readonly model: Model;
  readonly status: RunStatus;
  readonly data: DataSummary;
  /** What was assumed, when `from` was another framework's checkpoint. */
  readonly imported: ImportReport | undefined;

  /** Adds that many steps. Rejects with `diverged`, back at the last good snapshot, if the loss stops being finite. */
  train(amount: { steps: number } | { epochs: number }): Promise<TrainResult>;
  /** Ends the running `train`, which resolves with `stopped: "paused"`. */
  pause(): Promise<void>;
  /** Takes effect at the next step, also during `train`. A schedule that is given starts over. */
  configure(settings: Partial<Settings>): Promise<void>;
  /** Starts, changes or ends autosaving. Rejects with `run-busy`, changing nothing, if the run is taken. */
  setAutosave(autosave: Autosave | undefined): Promise<void>;
  /** Returns a function that unsubscribes. */
  subscribe(listener: (event: TrainerEvent) => void): () => void;

  evaluate(split: "dev" | "test"): Promise<Score>;
  /** Adds the dev score at this step to the history, unless it is there already or there is no dev set. */
  recordDev(): Promise<void>;
  analyse(split: "dev" | "test"): Promise<Analysis>;
  /** That of the dev curve's newest point, at no cost. `undefined` if there has been none since the last change. */
  lastDevAnalysis(): Promise<(Analysis & { step: number }) | undefined>;
  /** Logits, a row for each input. Images are given as pixel / 255. */
  predict(inputs: Float32Array): Promise<Float32Array>;
  /** Centres and scales a drawing (ink from 0 to 255, row by row) as MNIST's digits are. `undefined` if it is blank. */
  recognise(ink: Uint8Array, width: number): Promise<{ input: Float32Array; probabilities: Float32Array } | undefined>;

  checkpoint(): Promise<Checkpoint>;
  /** The variables under the names and layouts of the checkpoint that the model was imported from. */
  sourceCheckpoint(): Promise<Checkpoint>;
  /** By name. Slots come along when present. With `strict` it rejects, changing nothing, unless everything matches. */
  restore(source: Checkpoint, options?: RestoreOptions): Promise<RestoreReport>;

  /** Exactly these are frozen afterwards. */
  freeze(layers: string[]): Promise<void>;
  /** Compares each frozen variable's bits with those it had when it was frozen. */
  checkFrozen(): Promise<{ name: string; identical: boolean }[]>;
  insertLayer(index: number, layer: Layer): Promise<void>;
  /** What `setLayers` would do. */
  planLayers(layers: Layer[]): Promise<LayerPlan>;
  /** Variables whose name and shape survive keep their values and slots; the rest are initialised. */
  setLayers(layers: Layer[]): Promise<void>;

  /** An independent copy, which autosaves only if asked to. */
  clone(options?: { autosave?: Autosave }): Promise<Trainer>;
  /** Bytes in use, for benchmarks. */
  memory(): Promise<{ wasm: number; gpu: number }>;
  dispose(): Promise<void>;
}
