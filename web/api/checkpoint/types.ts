// The checkpoint half of the public module: what `open`, `merge` and `compare` take and give.
// What Rust defines is in generated.ts.
import type * as Generated from "./generated";
import type {
  CastPreview,
  Description,
  DescriptionKind,
  Examination,
  ExportFormat,
  Finding,
  Listing,
  Overview,
  PlainValue,
  Problem,
  RenameOptions,
  RenamePreview,
  Stats,
  Summary,
  Variable,
  Window,
} from "./generated";

export type * from "./generated";

// Rust has a default for each of their fields.
export type ListQuery = Partial<Generated.ListQuery>;
export type CastOptions = Partial<Generated.CastOptions>;
export type MergeOptions = Partial<Generated.MergeOptions>;
export type ExportOptions = Partial<Generated.ExportOptions>;
export type ExportPlan = Generated.ExportPlan & {
  /** For `onnx`, of a model that was trained here: JavaScript that runs it in ONNX Runtime Web. */
  webSnippet?: string;
};

export type FloatType = "f32" | "f16" | "bf16";

/** For anything long. Aborting rejects with the code `cancelled` and loses nothing. */
export interface Task {
  signal?: AbortSignal;
  /** Mostly bytes. `total` stays the same during one call. */
  onProgress?: (done: number, total: number) => void;
}

/** How the variables are wired into a model, in the source's own terms. */
export interface ModelDescription {
  kind: DescriptionKind;
  /** The name of the file that it came from. */
  name: string;
  bytes: Uint8Array;
}

/** A file that is read by byte range, where it is. */
export interface Link {
  url: string;
  /** What it is called, with any folders. Files find their companions by it. */
  path: string;
  size: number;
  /** Its ETag, or else its date. A read fails with `file-changed` once the server gives another. */
  version?: string;
  /** All of a small file whose server sends no ranges. */
  content?: Uint8Array;
}

export interface OpenOptions extends Task {
  /** The address of a mirror of the Hugging Face hub, whose model pages then open as the hub's do. */
  hub?: string;
}

/** The calls that made a checkpoint. Each that was opened or loaded starts a recipe of its own. */
export type Recipe =
  | { step: "open" }
  | { step: "select" | "remove"; of: Recipe; names: string[] }
  | { step: "strip"; of: Recipe }
  | { step: "bareStateDict"; of: Recipe; prefix?: string }
  | { step: "rename"; of: Recipe; rule: RenameRule & { flags: string } }
  | { step: "cast"; of: Recipe; dtype: FloatType; options: CastOptions }
  | { step: "merge"; parts: Recipe[]; options: MergeOptions }
  | { step: "average"; parts: Recipe[]; options: Generated.AverageOptions };

export interface Opened {
  /** Of several steps in one folder, the latest comes first. */
  checkpoints: Checkpoint[];
  /** All of them, including those that are also in some `checkpoint.problems`. */
  problems: Problem[];
  /** The problems that belong to no opened checkpoint: each gets a card of its own. */
  unopened: Problem[];
  /**
   * Files that lack a companion. Pass them to `open` again together with the next drop. A checkpoint that opened
   * in part has its `files` here, and the later result replaces it.
   */
  waiting: File[];
  /** The other files of weights that a model on the hub has, which were not opened. */
  alternatives: URL[];
}

export interface Heatmap {
  height: number;
  width: number;
  /** Row by row. Each is the mean of a block, or NaN or an infinity if the block has one. Complex: magnitudes. */
  values: Float32Array;
  /** A cell covers this many rows and columns of the tensor; 1 is exact. */
  rowStep: number;
  columnStep: number;
  /** True if the window was too large to read whole, so that cells show only some of their block. Say so. */
  sampled: boolean;
  min: number | null;
  max: number | null;
}

export interface Grid {
  /** Exact values: the shortest text that reads back the same. */
  cells: string[][];
}

export interface Tiles {
  height: number;
  width: number;
  /** One picture after another, row by row. */
  values: Float32Array;
  /** The index of each picture, such as "[:, :, 0, 3]". */
  labels: string[];
  min: number | null;
  max: number | null;
}

/** `prefix` and `regex` replace a part of every name they match; `exact` renames one variable. */
export interface RenameRule extends Partial<RenameOptions> {
  syntax: "exact" | "prefix" | "regex";
  from: string;
  /** With `regex`, `$1` and `$<name>` stand for groups. */
  to: string;
}

/** Immutable. An edit gives a new checkpoint and copies no data, so to undo one, keep the old object. */
export interface Checkpoint {
  readonly name: string;
  readonly format: string;
  readonly metadata: Record<string, string>;
  readonly variables: Variable[];
  readonly values: PlainValue[];
  /** The containers of a PyTorch file that was not flat, as JSON for the export option `nested`. */
  readonly nesting?: string;
  readonly summary: Summary;
  /** The kinds that `descriptions` gives. */
  readonly describedBy: DescriptionKind[];
  /** The very objects given to `open` that make up this checkpoint. */
  readonly files: File[];
  /** Those of its files that are read from a server. */
  readonly links: Link[];
  /** What was found wrong on opening. */
  readonly problems: Problem[];
  /** The edits that led here, in words, oldest first. */
  readonly edits: string[];
  /** The same edits as data. */
  readonly recipe: Recipe;

  /** Little-endian, C order; quantised GGUF as stored. Rejects with `checksum` if the bytes are damaged. */
  read(name: string, task?: Task): Promise<Uint8Array>;
  /** As `read` of each, in one pass. That is much faster for a .keras file or a compressed archive. */
  readMany(names: string[], task?: Task): Promise<Uint8Array[]>;
  readStrings(name: string, task?: Task): Promise<Uint8Array[]>;
  /** The graphs and configurations that came with the variables. An edit leaves them as they were. */
  descriptions(): Promise<ModelDescription[]>;
  /** Rejects with `checksum` too, unless `allowDamaged`. */
  stats(name: string, options?: Task & { allowDamaged?: boolean }): Promise<Stats>;
  /** Checksums, bounds, NaN and infinities. Rejects only when aborted. */
  verify(task?: Task): Promise<Problem[]>;
  /** Signs of a damaged model, the gravest first. Rejects with `checksum` if the bytes are damaged. */
  health(task?: Task): Promise<Finding[]>;
  /** The file's problems, the findings of `health` and each variable's figures, all from one pass. */
  examine(task?: Task): Promise<Examination>;

  /** What model it is, how that is known, and the order of its variables. It reads no values. */
  overview(): Promise<Overview>;
  /** Rejects with `bad-pattern` for a regex that does not parse. */
  list(query?: ListQuery): Promise<Listing>;
  describe(name: string): Promise<Description>;
  /** At most `height` by `width` cells, 256 each by default. */
  heatmap(name: string, window?: Window, task?: Task): Promise<Heatmap>;
  grid(name: string, window?: Window, task?: Task): Promise<Grid>;
  /** Default: the first 64. */
  tiles(name: string, range?: { start?: number; count?: number }, task?: Task): Promise<Tiles>;

  select(names: string[]): Promise<Checkpoint>;
  /** Drops these variables, and their slots with them. */
  remove(names: string[]): Promise<Checkpoint>;
  /** Only the model of a PyTorch checkpoint, named as `load_state_dict` wants. Default: the first of `stateDicts`. */
  bareStateDict(prefix?: string): Promise<Checkpoint>;
  /** Drops slots and optimizer values, by role. `summary.strip` says what that saves and costs. */
  strip(): Promise<Checkpoint>;
  /** A string is a prefix, and "" fits every name. Slots follow their owner. */
  rename(from: string | RegExp, to: string): Promise<Checkpoint>;
  rename(rule: RenameRule): Promise<Checkpoint>;
  /** Never rejects for a bad rule. */
  previewRename(rule: RenameRule): Promise<RenamePreview>;
  /** Floating-point and quantised variables only; rounds to nearest even. */
  cast(dtype: FloatType, options?: CastOptions): Promise<Checkpoint>;
  /** Reads the values that could overflow or underflow. */
  previewCast(dtype: FloatType, options?: CastOptions & Task): Promise<CastPreview>;

  /** Reads no tensor data. */
  planExport(format: ExportFormat, options?: ExportOptions): Promise<ExportPlan>;
  /** `npy` gives a file for each variable, and `csv` takes one small variable. The files outlive the checkpoint. */
  export(format: ExportFormat, options?: ExportOptions & Task): Promise<File[]>;
}
