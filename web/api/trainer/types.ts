import type { LibraryEntry, RunIdentity } from "../../library/types";
import type { Checkpoint } from "../checkpoint/types";
import type { Failure } from "../errors";
import type { DataFiles, DataSummary, Question } from "./data-types";
import type {
  Analysis,
  Convention,
  FrozenCheck,
  Glimpse,
  ImportReport,
  InputForm,
  Layer,
  LayerKindInfo,
  LayerPlan,
  Loss,
  Model,
  Predictions,
  Preset,
  RestoreOptions,
  RestoreReport,
  RunProgress,
  RunStructure,
  Score,
  Settings,
} from "./generated";

export type Backend = "webgpu" | "cpu";

export type RunStatus = RunProgress & RunStructure;

/** What another framework's file leaves open. */
export interface ImportChoices {
  /** Which of several outputs to train. Default: the first. */
  output?: string;
  /** By the name of a layer of code, such as Keras's Lambda: the [factor, offset] that it stands for. */
  standIns?: Record<string, [number, number]>;
  /** With `model`: how bare weights are laid out, as one of `imported.candidates` has it. Default: what fits best. */
  convention?: Convention;
}

/** What was found out when a model was imported. Its scores are those of that step and revision, on that data. */
export interface ImportRecord {
  report: ImportReport;
  step: number;
  revision: number;
  /** The name of the data. */
  data: string;
}

export interface TrainerOptions extends Partial<Settings>, ImportChoices {
  /** Default: "mlp". With `from`, it replaces the saved or guessed model, and variables that still fit are kept. */
  model?: Preset | Model;
  /** A run saved here resumes exactly. For another framework's checkpoint, the model is worked out and loaded. */
  from?: Checkpoint;
  /** Default: "auto", which times the model on both and takes the faster. "webgpu" rejects rather than fall back. */
  backend?: "auto" | Backend;
  /** For the CPU, which uses at most 16. Default: the device's cores. Results have the same bits at any count. */
  threads?: number;
  /**
   * Default: "mnist". A run that was saved on your own files rejects with `data-required` without them.
   * `null` gives a model to predict with, edit and export, which cannot train.
   */
  data?: "mnist" | DataFiles | null;
  /** Default: what the file records, or else what the targets and the last layer imply. */
  loss?: Loss;
  /** Goes on with `from` although the data differs from what it was saved with, instead of `data-changed`. */
  allowNewData?: boolean;
  /** With `from`: replaces the last layer with a new one that fits the data's classes or targets. */
  newHead?: boolean;
  /** Saves to the library while training. Rejects with `run-busy` if another trainer, in any tab, has this run. */
  autosave?: Autosave;
  onProgress?: (progress: LoadProgress) => void;
  /** Cancels the creation, which then rejects with `cancelled`. */
  signal?: AbortSignal;
}

export interface Autosave {
  /** If the library has later saves of this run, the trainer saves to a new one: see `trainer.autosave`. */
  run: RunIdentity;
  /** Default: 10. There is also a save when `train` starts and ends, after each change, and for each new best dev loss. */
  everySeconds?: number;
  /** How many automatic saves of the present revision stay. Each revision keeps its last and its best. Default: 3. */
  keep?: number;
}

export interface LoadProgress {
  stage: "engine" | "data" | "model";
  /** From 0 to 1, where it is known. */
  fraction?: number;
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

/** Calls run in the order they were made. `pause`, `configure` and the ones that only read do not wait for `train`. */
export interface Trainer {
  readonly backend: Backend;
  /** Why this backend, as a sentence. */
  readonly backendReason: string;
  readonly model: Model;
  readonly status: RunStatus;
  /** With `data: null`, its sizes are zero. */
  readonly data: DataSummary;
  /** Every kind of layer, with its options, for an editor. */
  readonly layerKinds: LayerKindInfo[];
  /** What was assumed, when `from` was another framework's checkpoint. */
  readonly imported: ImportReport | undefined;
  /** The same, also once the run has been saved and resumed. */
  readonly importRecord: ImportRecord | undefined;
  /** Where the trainer saves. Its `run` is a branch of the one that was asked for, if that had moved on. */
  readonly autosave: Autosave | undefined;

  /** Adds that many steps. Rejects with `diverged`, back at the last good snapshot, if the loss stops being finite. */
  train(amount: { steps: number } | { epochs: number }): Promise<TrainResult>;
  /** Ends the running `train`, which resolves with `stopped: "paused"`. */
  pause(): Promise<void>;
  /** Takes effect at the next step, also during `train`. A schedule that is given starts over. */
  configure(settings: Partial<Settings>): Promise<void>;
  /** Starts, changes or ends autosaving. Rejects with `run-busy`, changing nothing, if the run is taken. */
  setAutosave(autosave: Autosave | undefined): Promise<void>;
  /** Makes an automatic save, if autosaving is on. */
  saveNow(): Promise<void>;
  /** Returns a function that unsubscribes. */
  subscribe(listener: (event: TrainerEvent) => void): () => void;

  evaluate(split: "dev" | "test"): Promise<Score>;
  /** Adds the dev score at this step to the history, unless it is there already or there is no dev set. */
  recordDev(): Promise<void>;
  analyse(split: "dev" | "test"): Promise<Analysis>;
  /** That of the dev curve's newest point, at no cost. `undefined` if there has been none since the last change. */
  lastDevAnalysis(): Promise<(Analysis & { step: number }) | undefined>;
  /** A quick accuracy, and `count` of the examples behind it. */
  glimpse(count: number): Promise<Glimpse>;
  /** Logits, or numbers in the targets' own units, a row for each input. Images are channels first, as pixel / 255. */
  predict(inputs: Float32Array): Promise<Float32Array>;
  /** What a new example consists of, for a form. */
  inputForm(): Promise<InputForm>;
  /** The model's answers for new rows, files or pictures, which are read as the training data was. */
  answer(question: Question): Promise<Predictions>;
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
  checkFrozen(): Promise<FrozenCheck[]>;
  insertLayer(index: number, layer: Layer): Promise<void>;
  /** What `setLayers` would do. */
  planLayers(layers: Layer[]): Promise<LayerPlan>;
  /** Variables whose name and shape survive keep their values and slots; the rest are initialised. */
  setLayers(layers: Layer[]): Promise<void>;
  /** Gives the last layer fresh values, and as many outputs as the data needs. */
  replaceHead(): Promise<void>;
  setLoss(loss: Loss): Promise<void>;

  /** An independent copy, which autosaves only if asked to. */
  clone(options?: { autosave?: Autosave }): Promise<Trainer>;
  /** Bytes in use, for benchmarks. */
  memory(): Promise<{ wasm: number; gpu: number }>;
  dispose(): Promise<void>;
}
