// The checkpoint half of the public module: what `open`, `merge` and `compare` take and give.

export type Role = "weight" | "buffer" | "slot" | "optimizer" | "counter" | "metadata";
export type SlotKind = "first-moment" | "second-moment" | "momentum" | "step" | "other";
export type FloatType = "f32" | "f16" | "bf16";

/** For anything long. Aborting rejects with the code `cancelled` and loses nothing. */
export interface Task {
  signal?: AbortSignal;
  /** Mostly bytes. `total` stays the same during one call. */
  onProgress?: (done: number, total: number) => void;
}

export interface Problem {
  file: string;
  variable?: string;
  /** Stable; docs/formats.md lists them. `missing-file` means that another drop can mend it. */
  code: string;
  /** What the file is, what is wrong and what to do. */
  message: string;
}

export interface Variable {
  /** The exact key. */
  name: string;
  dtype: string;
  shape: number[];
  role: Role;
  /** For a slot, the name of the weight it belongs to; absent when the file does not settle it. */
  owner?: string;
  slot?: SlotKind;
  /** Every TF2 object path that reaches the variable. */
  paths?: string[];
  /** A readable name, where the key is not one (TF2 and Keras). */
  label?: string;
  /** The size of what `read` gives. */
  bytes: number;
  /** Why the role or the owner is uncertain. */
  note?: string;
  /** Why the values cannot be read, as in a truncated download. */
  damage?: string;
}

/** A Python number, boolean or string stored beside the tensors, such as `epoch`. */
export interface PlainValue {
  name: string;
  value: string;
}

/** How the variables are wired into a model, in the source's own terms. */
export interface ModelDescription {
  /** `onnx` is the `ModelProto` without the values of its floating-point initializers, which are the variables. */
  kind: "onnx" | "tensorflow-meta" | "tensorflow-graph" | "tfjs-graph" | "config";
  /** The name of the file that it came from. */
  name: string;
  bytes: Uint8Array;
}

export interface Total {
  count: number;
  /** Elements. */
  values: number;
  bytes: number;
}

export interface Summary {
  /** "6 weights, 12 Adam slots, 2 optimizer values; optimizer state is 2/3 of the bytes." */
  text: string;
  total: Total;
  /** Only the roles that occur. */
  roles: Partial<Record<Role, Total>>;
  /** Present when there is optimizer state to strip. */
  strip?: { count: number; bytes: number; saves: string; costs: string };
  /** The models that `bareStateDict` can take out, the likeliest first. Empty if there is no prefix or wrapper to drop. */
  stateDicts: StateDict[];
}

export interface StateDict {
  /** What its names start with, such as "state_dict.model.". */
  prefix: string;
  count: number;
}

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
}

export interface ListQuery {
  filter?: string;
  /** `auto` (the default) is a glob if the filter has `*` or `?`, else text. Names and labels both match. */
  syntax?: "auto" | "text" | "glob" | "regex";
  /** Default: all. */
  roles?: Role[];
  /** Only these variables, for a "Problems" or "Selected" chip. */
  only?: string[];
  /** Siblings are sorted; default `name`, in natural order. `file` is the order of `variables`. */
  sort?: "name" | "file" | "role" | "dtype" | "values" | "bytes";
  descending?: boolean;
  /** No groups and no nesting: every row at depth 0, with its full label. */
  flat?: boolean;
}

/** One line of the tree table, in display order with everything expanded. */
export interface Row extends Total {
  /** Unique and the same under any query, so it can key the set of collapsed rows. */
  id: string;
  depth: number;
  /** What to print: the part of the label below the parent row. */
  text: string;
  /** An index into `variables`; absent for a group. */
  variable?: number;
  /** For a variable: "weight", "1st moment", "moving average", "counter". */
  kind?: string;
  /** The rows inside this one are those after it, up to but not including `rows[end]`. A weight holds its slots. */
  end: number;
}

/** A group's totals cover all that is listed inside it; a variable's cover itself only. */
export interface Listing {
  rows: Row[];
  total: Total;
}

/** Over the finite values; null for strings, complex numbers, and tensors with no finite value. */
export interface Stats {
  min: number | null;
  max: number | null;
  mean: number | null;
  std: number | null;
  nan: number;
  inf: number;
  count: number;
  zeros: number;
  firstNan?: number[];
  firstInf?: number[];
  /** Equal bins that span `start` to `end`. */
  histogram?: { start: number; end: number; counts: number[] };
  /** `bad`, given only with `allowDamaged`: the bytes are damaged and these figures with them. Show `problem`. */
  checksum: "ok" | "bad" | "none";
  problem?: Problem;
}

export interface Description {
  /** What the variable is for, in a sentence or two. */
  explanation: string;
  /** The names of its slots. */
  slots: string[];
  /** The axes that a heatmap or grid shows first. Absent for a scalar; a vector has only `columnAxis`. */
  rowAxis?: number;
  columnAxis?: number;
  /** Present when `tiles` has pictures to give: convolution kernels, or 784-long rows as 28x28 images. */
  tiles?: { kind: "kernels" | "images"; count: number; height: number; width: number };
}

/** A two-dimensional part of a tensor. */
export interface Window {
  /** With neither axis given, those of `Description`. With only one, a single row or column. */
  rowAxis?: number;
  columnAxis?: number;
  /** A full index: the window's corner on the two axes, and the fixed position on the others. Default: zeros. */
  start?: number[];
  /** Cut to the tensor. Default: the rest of the axis for a heatmap, 20 by 10 for a grid. */
  rows?: number;
  columns?: number;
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

/** `keys` are what a file stores variables under. `labels` are the readable names that the page shows. */
export type Names = "keys" | "labels";

/** `prefix` and `regex` replace a part of every name they match; `exact` renames one variable. */
export interface RenameRule {
  syntax: "exact" | "prefix" | "regex";
  from: string;
  /** With `regex`, `$1` and `$<name>` stand for groups. */
  to: string;
  /** What the rule is applied to. Default `keys`. A variable whose label changes gets that as its key too. */
  names?: Names;
  /** The keys of the variables that the rule is for. Their slots follow. Default: all. */
  only?: string[];
}

export interface RenamePreview {
  /** Only the names that change, slots that follow their owner included. */
  changes: {
    from: string;
    to: string;
    clash: boolean;
    /** The keys before and after, where `from` and `to` are labels. */
    keys?: [before: string, after: string];
  }[];
  /** Why `rename` would refuse: a bad pattern, an empty name, two names becoming one. */
  error?: string;
}

export interface CastOptions {
  /** Leave slots and optimizer values as they are. Default: cast them too. */
  keepOptimizerState?: boolean;
}

export interface CastLosses {
  name: string;
  overflows: number;
  underflows: number;
}

export interface CastPreview {
  /** Variables whose dtype changes. */
  count: number;
  bytesBefore: number;
  bytesAfter: number;
  /** Finite values that become infinite, and others that become zero. */
  overflows: number;
  underflows: number;
  /** Those that overflow, and those that underflow. */
  variables: CastLosses[];
  underflowing: CastLosses[];
  /** Present if there is either. */
  warning?: string;
}

export interface MergeOptions {
  /** For collisions that `keep` does not settle. Default `error`. */
  onCollision?: "error" | "first" | "last";
  /** For each part, text to put before all its names, such as "a/". */
  scopes?: (string | undefined)[];
  /** For a colliding name, the index of the part whose variable stays, or `both` to scope each with `a/`, `b/`... */
  keep?: Record<string, number | "both">;
}

export interface MergeRow {
  name: string;
  /** More than one is a collision. */
  sources: { part: number; name: string; dtype: string; shape: number[]; role: Role }[];
  /** The part that the result takes it from; absent while unresolved. */
  kept?: number | "both";
}

export interface MergePreview {
  /** Collisions first. */
  rows: MergeRow[];
  collisions: number;
  /** `merge` rejects until this is 0. */
  unresolved: number;
}

export interface Difference {
  name: string;
  status: "same" | "changed" | "shape" | "only-a" | "only-b";
  maxAbsDiff?: number;
  /** The norm of the difference over the larger of the two norms. */
  relativeDiff?: number;
  /** "f32 4x5" on each side that has it. */
  a?: string;
  b?: string;
  /** Such as "3 values are NaN on one side only", a failed checksum, or why it could not be read. */
  note?: string;
}

/** `keras` gives a .keras, .weights.h5 or .h5 file: whichever the names belong in. `onnx` needs a graph. */
export type ExportFormat = "safetensors" | "tf-bundle" | "pytorch" | "keras" | "tfjs" | "onnx" | "npz" | "npy" | "csv";

export interface ExportOptions {
  /** The file name without its extension. Default: the checkpoint's name. */
  name?: string;
  /** `tf2` restores through `tf.train.Checkpoint`, `plain` through `Saver`. Default: `tf2` if it has TF2 keys. */
  bundle?: "plain" | "tf2";
  /** For `pytorch`: rebuild the source's dictionaries and plain values, where `canNest`. Default: one flat dictionary. */
  nested?: boolean;
  /** Give several files as one zip. */
  zip?: boolean;
  /** What the variables are called in the file, where `canLabel`. Default `keys`. */
  names?: Names;
  /** For `onnx`: put the weights in a file beside the model. Default: only above 2 GiB, where they must be. */
  externalData?: boolean;
}

export interface ExportPlan {
  files: { name: string; bytes: number }[];
  bytes: number;
  /** Python that loads this very export; JavaScript for `tfjs`. */
  snippet: string;
  /** What the format cannot hold. `export` rejects unless this is empty. */
  blockers: Problem[];
  /** What is changed or left out on the way, in words. */
  notes: string[];
  /** Those of the notes that say what will not load, or not behave, as the source did. */
  warnings: string[];
  /** For `tf-bundle`: the kind that will be written. */
  bundle?: "plain" | "tf2";
  /** Whether the option `nested` makes a difference. */
  canNest: boolean;
  /** Whether the option `names` makes a difference. */
  canLabel: boolean;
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
  readonly describedBy: ModelDescription["kind"][];
  /** The very objects given to `open` that make up this checkpoint. */
  readonly files: File[];
  /** What was found wrong on opening. */
  readonly problems: Problem[];
  /** The edits that led here, in words, oldest first. */
  readonly edits: string[];

  /** Little-endian, C order; quantised GGUF as stored. Rejects with `checksum` if the bytes are damaged. */
  read(name: string, task?: Task): Promise<Uint8Array>;
  readStrings(name: string, task?: Task): Promise<Uint8Array[]>;
  /** The graphs and configurations that came with the variables. An edit leaves them as they were. */
  descriptions(): Promise<ModelDescription[]>;
  /** Rejects with `checksum` too, unless `allowDamaged`. */
  stats(name: string, options?: Task & { allowDamaged?: boolean }): Promise<Stats>;
  /** Checksums, bounds, NaN and infinities. Rejects only when aborted. */
  verify(task?: Task): Promise<Problem[]>;

  /** Rejects with `bad-pattern` for a regex that does not parse. */
  list(query?: ListQuery): Promise<Listing>;
  describe(name: string): Promise<Description>;
  /** At most `height` by `width` cells, 256 each by default. */
  heatmap(name: string, window?: Window & { height?: number; width?: number }, task?: Task): Promise<Heatmap>;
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
