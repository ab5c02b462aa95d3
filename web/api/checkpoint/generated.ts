// Generated from the Rust types by `npm run types`. Edit those, not this.

export type AverageOptions = {
  /**
   * One for each part. They are divided by their sum. Default: equal.
   */
  weights?: Array<number>;
};

export type CastLosses = { name: string; overflows: number; underflows: number };

export type CastOptions = {
  /**
   * Leave slots and optimizer values as they are. Default: cast them too.
   */
  keepOptimizerState: boolean;
};

export type CastPreview = {
  /**
   * Variables whose dtype changes.
   */
  count: number;
  bytesBefore: number;
  bytesAfter: number;
  /**
   * Finite values that become infinite, and others that become zero.
   */
  overflows: number;
  underflows: number;
  /**
   * Those that overflow, and those that underflow.
   */
  variables: Array<CastLosses>;
  underflowing: Array<CastLosses>;
  /**
   * Present if there is either.
   */
  warning?: string;
};

export type Description = {
  /**
   * What the variable is for, in a sentence or two.
   */
  explanation: string;
  /**
   * What a weight does, such as "64 filters of 7×7 over 3 channels", where its name and shape tell.
   */
  job?: string;
  /**
   * The names of its slots.
   */
  slots: Array<string>;
  /**
   * The axes that a heatmap or grid shows first. Absent for a scalar; a vector has only `columnAxis`.
   */
  rowAxis?: number;
  columnAxis?: number;
  /**
   * Present when `tiles` has pictures to give: convolution kernels, or 784-long rows as 28x28 images.
   */
  tiles?: Pictures;
};

export type DescriptionKind = "onnx" | "tensorflow-meta" | "tensorflow-graph" | "tfjs-graph" | "config";

export type Difference = {
  name: string;
  role: Role;
  status: "same" | "changed" | "shape" | "only-a" | "only-b";
  maxAbsDiff?: number;
  /**
   * The norm of the difference over the larger of the two norms.
   */
  relativeDiff?: number;
  /**
   * "f32 4x5" on each side that has it.
   */
  a?: string;
  b?: string;
  /**
   * Such as "3 values are NaN on one side only", a failed checksum, or why it could not be read.
   */
  note?: string;
};

export type Examination = {
  /**
   * What is wrong with the files, as from `verify` but without NaN and infinities.
   */
  problems: Array<Problem>;
  /**
   * The gravest first.
   */
  findings: Array<Finding>;
  /**
   * For each variable of real numbers that could be read, in the model's order.
   */
  figures: Array<Figures>;
};

/**
 * `keras` gives a .keras, .weights.h5 or .h5 file: whichever the names belong in. `onnx` needs a graph.
 */
export type ExportFormat = "safetensors" | "tf-bundle" | "pytorch" | "npz" | "npy" | "csv" | "keras" | "tfjs" | "onnx";

export type ExportOptions = {
  /**
   * The file name without its extension. Default: the checkpoint's name.
   */
  name?: string;
  /**
   * `tf2` restores through `tf.train.Checkpoint`, `plain` through `Saver`. Default: `tf2` if it has TF2 keys.
   */
  bundle?: "plain" | "tf2";
  /**
   * For `pytorch`: rebuild the source's dictionaries and plain values, where `canNest`. Default: one flat dictionary.
   */
  nested: boolean;
  /**
   * Give several files as one zip.
   */
  zip: boolean;
  /**
   * What the variables are called in the file, where `canLabel`. Default `keys`.
   */
  names: Names;
  /**
   * For `onnx`: put the weights in a file beside the model. Default: only above 2 GiB, where they must be.
   */
  externalData: boolean;
  /**
   * For `pytorch`, of a model that was trained here: add a `model.py` that defines it.
   */
  module: boolean;
};

export type ExportPlan = {
  files: Array<PlannedFile>;
  bytes: number;
  /**
   * Python that loads this very export; JavaScript for `tfjs`.
   */
  snippet: string;
  /**
   * What the format cannot hold. `export` rejects unless this is empty.
   */
  blockers: Array<Problem>;
  /**
   * What is changed or left out on the way, in words.
   */
  notes: Array<string>;
  /**
   * Those of the notes that say what will not load, or not behave, as the source did.
   */
  warnings: Array<string>;
  /**
   * For `tf-bundle`: the kind that will be written.
   */
  bundle?: "plain" | "tf2";
  /**
   * Whether the option `nested` makes a difference.
   */
  canNest: boolean;
  /**
   * Whether the option `names` makes a difference.
   */
  canLabel: boolean;
};

/**
 * NaN and infinities count as zeros in `std`, `norm` and `histogram`.
 */
export type Figures = {
  name: string;
  std: number;
  /**
   * The Euclidean norm.
   */
  norm: number;
  /**
   * The largest finite magnitude.
   */
  largest: number;
  largestAt: Array<number>;
  /**
   * From 0 to 1.
   */
  zeroShare: number;
  /**
   * The median magnitude of the values that are not zero. Like `histogram`, it is of a sample of about 2,000.
   */
  typical: number;
  /**
   * Equal bins from the sample's least value to its greatest.
   */
  histogram: Array<number>;
  /**
   * Those two values.
   */
  range: [number, number];
};

export type Finding = {
  variable: string;
  kind: FindingKind;
  severity: Severity;
  /**
   * What was found and where, why it matters, and what to try.
   */
  message: string;
  /**
   * Of the first element that it is about.
   */
  index?: Array<number>;
};

/**
 * The gravest first.
 */
export type FindingKind =
  "not-finite" | "negative-variance" | "scale" | "outlier" | "dead-units" | "duplicate-units" | "f16-range";

export type ListQuery = {
  filter: string;
  /**
   * `auto` (the default) is a glob if the filter has `*` or `?`, else text. Names and labels both match.
   */
  syntax: "auto" | "text" | "glob" | "regex";
  /**
   * Default: all.
   */
  roles?: Array<Role>;
  /**
   * Only these variables, for a "Problems" or "Selected" chip.
   */
  only?: Array<string>;
  /**
   * Siblings are sorted; default `name`, in natural order. `file` is the order of `variables`, and
   * `model` that of `order`.
   */
  sort: "name" | "file" | "model" | "role" | "dtype" | "values" | "bytes";
  /**
   * Positions in `variables`, as an `Overview` gives them.
   */
  order?: Array<number>;
  descending: boolean;
  /**
   * No groups and no nesting: every row at depth 0, with its full label.
   */
  flat: boolean;
};

/**
 * A group's totals cover all that is listed inside it; a variable's cover itself only.
 */
export type Listing = { rows: Array<Row>; total: Total };

export type MergeOptions = {
  /**
   * For collisions that `keep` does not settle. Default `error`.
   */
  onCollision?: "error" | "first" | "last";
  /**
   * For each part, text to put before all its names, such as "a/".
   */
  scopes: (string | undefined)[];
  /**
   * For a colliding name, the index of the part whose variable stays, or `both` to scope each with `a/`, `b/`...
   */
  keep: Record<string, number | "both">;
};

export type MergePreview = {
  /**
   * Collisions first.
   */
  rows: Array<MergeRow>;
  collisions: number;
  /**
   * `merge` rejects until this is 0.
   */
  unresolved: number;
};

export type MergeRow = {
  name: string;
  /**
   * More than one is a collision.
   */
  sources: Array<MergeSource>;
  /**
   * The part that the result takes it from; absent while unresolved.
   */
  kept?: number | "both";
};

export type MergeSource = {
  part: number;
  /**
   * Before any scope.
   */
  name: string;
  dtype: string;
  shape: Array<number>;
  role: Role;
};

/**
 * Which of a variable's two names is meant.
 */
export type Names = "keys" | "labels";

export type OrderBasis = "graph" | "file" | "names";

export type Overview = {
  /**
   * Such as "ResNet-18" or "Convolutional network". Absent if nothing tells.
   */
  title?: string;
  /**
   * Such as "11.7M parameters" and "1,000 classes".
   */
  facts: Array<string>;
  /**
   * How the title is known, in a sentence or two.
   */
  basis: string;
  /**
   * The values in its weights. Optimizer state and buffers are left out, and tied weights count once.
   */
  parameters: number;
  /**
   * Every position in `variables`, from the model's input to its output.
   */
  order: Array<number>;
  orderBasis: OrderBasis;
  /**
   * Whether `drawModel` has a graph or a known family of models to go by.
   */
  isDrawable: boolean;
};

export type Pictures = { kind: "kernels" | "images"; count: number; height: number; width: number };

/**
 * A Python number, boolean or string stored beside the tensors, such as `epoch`.
 */
export type PlainValue = { name: string; value: string };

export type PlannedFile = { name: string; bytes: number };

/**
 * What the names of two checkpoints start with, after which they agree.
 */
export type Prefixes = {
  a: string;
  b: string;
  /**
   * How many names match once `a` is renamed to `b`.
   */
  matches: number;
};

export type Problem = {
  file: string;
  variable?: string;
  /**
   * Stable; docs/formats.md lists them. `missing-file` means that another drop can mend it.
   */
  code: string;
  /**
   * What the file is, what is wrong and what to do.
   */
  message: string;
};

export type RenameChange = {
  from: string;
  to: string;
  clash: boolean;
  /**
   * The keys before and after, where `from` and `to` are labels.
   */
  keys?: [string, string];
};

export type RenameOptions = {
  /**
   * What the rule is applied to. Default `keys`. A variable whose label changes gets that as its key too.
   */
  names: Names;
  /**
   * The keys of the variables that the rule is for. Their slots follow in any case.
   */
  only?: Array<string>;
};

export type RenamePreview = {
  /**
   * Only the names that change, slots that follow their owner included.
   */
  changes: Array<RenameChange>;
  /**
   * Why `rename` would refuse: a bad pattern, an empty name, two names becoming one.
   */
  error?: string;
};

export type Role = "weight" | "buffer" | "slot" | "optimizer" | "counter" | "metadata";

/**
 * One line of the tree table, in display order with everything expanded.
 */
export type Row = {
  /**
   * Unique and the same under any query, so it can key the set of collapsed rows.
   */
  id: string;
  depth: number;
  /**
   * What to print: the part of the label below the parent row.
   */
  text: string;
  /**
   * An index into `variables`; absent for a group.
   */
  variable?: number;
  /**
   * For a variable: "weight", "1st moment", "moving average", "counter".
   */
  kind?: string;
  /**
   * For a weight, as in its `Description`.
   */
  job?: string;
  /**
   * For a block of layers with the names and shapes of one beside it: that block's `text`. Never with a filter.
   */
  repeats?: string;
  /**
   * The rows inside this one are those after it, up to but not including `rows[end]`. A weight holds its slots.
   */
  end: number;
  count: number;
  values: number;
  /**
   * Those of `values` that are in weights, and so not in buffers or optimizer state.
   */
  parameters: number;
  bytes: number;
};

/**
 * `damage` is hardly ever seen in a sound model. A `remark` is, now and then.
 */
export type Severity = "damage" | "remark";

export type SlotKind = "first-moment" | "second-moment" | "momentum" | "step" | "other";

/**
 * One way to a bare `state_dict`.
 */
export type StateDict = {
  /**
   * What its names start with, such as "state_dict.model.".
   */
  prefix: string;
  /**
   * How many variables it has.
   */
  count: number;
};

/**
 * Over the finite values; null for strings, complex numbers, and tensors with no finite value.
 */
export type Stats = {
  min: number | null;
  max: number | null;
  mean: number | null;
  std: number | null;
  nan: number;
  inf: number;
  count: number;
  zeros: number;
  firstNan?: Array<number>;
  firstInf?: Array<number>;
  /**
   * Equal bins that span `start` to `end`.
   */
  histogram?: { start: number; end: number; counts: number[] };
  /**
   * `bad`, given only with `allowDamaged`: the bytes are damaged and these figures with them. Show `problem`.
   */
  checksum: "ok" | "bad" | "none";
  problem?: Problem;
};

export type StripSummary = { count: number; bytes: number; saves: string; costs: string };

export type Summary = {
  /**
   * "6 weights, 12 Adam slots, 2 optimizer values; optimizer state is 2/3 of the bytes."
   */
  text: string;
  total: Total;
  /**
   * Only the roles that occur.
   */
  roles: { [key in Role]?: Total };
  /**
   * Present when there is optimizer state to strip.
   */
  strip?: StripSummary;
  /**
   * The models that `bareStateDict` can take out, the likeliest first. Empty if there is no prefix or wrapper to drop.
   */
  stateDicts: Array<StateDict>;
};

export type Timeline = {
  /**
   * The earliest first.
   */
  steps: Array<TimelineStep>;
  /**
   * What each step's `number` counts.
   */
  unit: TimelineUnit;
  /**
   * How they were put in order, as a sentence.
   */
  basis: string;
  /**
   * The weights and buffers of real numbers, in the model's order.
   */
  tracks: Array<Track>;
  /**
   * The position in `steps` of the first at which something is wrong.
   */
  firstTrouble?: number;
};

export type TimelineStep = {
  /**
   * A position in the checkpoints as they were given.
   */
  part: number;
  number: number;
  /**
   * The gravest first.
   */
  troubles: Array<Trouble>;
};

export type TimelineUnit = "step" | "epoch" | "checkpoint";

export type Total = {
  count: number;
  /**
   * Elements.
   */
  values: number;
  bytes: number;
};

/**
 * One variable through the run.
 */
export type Track = {
  name: string;
  label: string;
  role: Role;
  /**
   * One for each step: null where the variable is missing, has another shape or cannot be read.
   */
  points: Array<TrackPoint | null>;
};

export type TrackPoint = {
  /**
   * The Euclidean norm of the finite values.
   */
  norm: number;
  /**
   * The norm of the change since the step before, over the larger of the two norms. Null if there is no value
   * before, or if an element has become NaN or infinite.
   */
  movement: number | null;
  /**
   * Equal bins of a sample, which span `range`.
   */
  histogram: Array<number>;
  range: [number, number];
};

export type Trouble = {
  variable?: string;
  message: string;
  /**
   * Of the first element that it is about.
   */
  index?: Array<number>;
};

export type Variable = {
  /**
   * The exact key.
   */
  name: string;
  dtype: string;
  shape: Array<number>;
  role: Role;
  /**
   * The size of what `read` gives.
   */
  bytes: number;
  /**
   * For a slot, the name of the weight it belongs to; absent when the file does not settle it.
   */
  owner?: string;
  slot?: SlotKind;
  /**
   * Every TF2 object path that reaches the variable.
   */
  paths?: Array<string>;
  /**
   * A readable name, where the key is not one (TF2 and Keras).
   */
  label?: string;
  /**
   * Why the role or the owner is uncertain.
   */
  note?: string;
  /**
   * Why the values cannot be read, as in a truncated download.
   */
  damage?: string;
};

/**
 * A two-dimensional part of a tensor.
 */
export type Window = {
  /**
   * With neither axis given, those of `Description`. With only one, a single row or column.
   */
  rowAxis?: number;
  columnAxis?: number;
  /**
   * A full index: the window's corner on the two axes, and the fixed position on the others. Default: zeros.
   */
  start?: Array<number>;
  /**
   * Cut to the tensor. Default: the rest of the axis for a heatmap, 20 by 10 for a grid.
   */
  rows?: number;
  columns?: number;
  /**
   * For a heatmap: at most this many cells each way, 256 by default.
   */
  height?: number;
  width?: number;
};
