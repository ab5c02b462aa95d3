// Generated from the Rust types by `npm run types`. Edit those, not this.

/**
 * Averages an image or a series, channels first, down to a given size.
 */
export type AdaptivePool = { size: Extent };

/**
 * How a few steps of training ended.
 */
export type Advance = {
  step: number;
  loss: number;
  /**
   * The dev set was evaluated at this step, and had its lowest loss so far.
   */
  improved: boolean;
  outOfPatience: boolean;
};

/**
 * Where an output pixel lies on the input.
 */
export type Alignment = "start" | "half-pixel" | "corners";

export type Along = {
  /**
   * An axis of one example, where -1 is the last. Default: the last for a softmax, and the first, which holds an
   * image's channels, for a concatenation.
   */
  axis?: number;
};

export type Analysis = {
  /**
   * `confusion[label][predicted]` is a count. Empty unless the targets are at most 1,000 classes.
   */
  confusion: Array<Array<number>>;
  /**
   * The most confident wrong answers, worst first. Empty unless each example has one class.
   */
  mistakes: Array<Verdict>;
  /**
   * For yes-or-no labels, one for each.
   */
  labels?: Array<LabelCounts>;
  regression?: Regression;
  /**
   * In the targets' own units.
   */
  loss: number;
  /**
   * The share of right answers. NaN for a model that gives numbers.
   */
  accuracy: number;
  /**
   * For a model that gives numbers: the mean absolute error.
   */
  mae?: number;
  /**
   * The root of the mean squared error.
   */
  rmse?: number;
  /**
   * One less the squared error over that of always answering the mean, averaged over the columns.
   */
  r2?: number;
};

export type Answer = {
  /**
   * The likeliest class, the labels that hold, or the first numbers as text.
   */
  label: string;
  /**
   * The chance that `label` is right, by the model. Absent for numbers.
   */
  confidence?: number;
  /**
   * A chance for each class or label, or each number in its own units. Where there is a class for each position,
   * these are the numbers of the likeliest classes.
   */
  values: Array<number>;
};

export type Assumption = {
  /**
   * Such as "Input scaling", "Activation" or "Pooling".
   */
  topic: string;
  /**
   * Such as "pixel / 255".
   */
  choice: string;
};

/**
 * Takes sequences of [steps, features]: the queries, then the values and the keys if those differ. Its variables are
 * four dense maps, `query`, `key`, `value` and `output`, whose rows go head by head.
 */
export type Attention = {
  heads: number;
  /**
   * Of each head's queries and keys. Default: the input's features over `heads`.
   */
  keyWidth?: number;
  /**
   * Of each head's values. Default: `keyWidth`.
   */
  valueWidth?: number;
  /**
   * The width of the result. Default: that of the queries.
   */
  units?: number;
  /**
   * No step sees a later one.
   */
  causal?: boolean;
  /**
   * The rate at which attention weights are dropped. Default: 0.
   */
  dropout?: number;
  /**
   * Default: true.
   */
  bias?: boolean;
  /**
   * Takes one more input, the last: [key steps] or [query steps, key steps], whose zeros hide a key.
   */
  masked?: boolean;
};

export type Batchnorm = {
  /**
   * Default: 1e-5.
   */
  epsilon?: number;
  /**
   * The share of the running statistics that each batch replaces. Default: 0.1.
   */
  momentum?: number;
  /**
   * The running statistics are the mean of all batches so far, as with PyTorch's `momentum=None`.
   */
  cumulative?: boolean;
  /**
   * The running variance follows the batch's own, as in Keras, and not the unbiased estimate, as in PyTorch.
   */
  biased?: boolean;
  /**
   * Whether it has a weight. Default: true.
   */
  scale?: boolean;
  /**
   * Default: true.
   */
  bias?: boolean;
  /**
   * The axis of the channels, where -1 is the last. Default: 0.
   */
  axis?: number;
};

/**
 * The layers from `start` up to, but not including, `end`.
 */
export type Block = {
  title: string;
  start: number;
  end: number;
  /**
   * If above 1, it consists of this many parts of the same form.
   */
  repeats: number;
  /**
   * Whether the card first shows it as one row.
   */
  folded: boolean;
  blocks: Array<Block>;
};

export type Candidate = {
  model: Model;
  /**
   * How it takes the source's weights to be laid out. Two candidates may differ in nothing else.
   */
  convention: Convention;
  /**
   * How it differs from the model in use, such as "Activation: GELU".
   */
  description: string;
  loss: number;
  /**
   * Absent where the targets are numbers.
   */
  accuracy?: number;
};

export type CellActivation = "tanh" | "sigmoid" | "relu" | "linear" | "hardsigmoid" | "steephardsigmoid";

/**
 * An order of the classes that fits the model better than the data's own.
 */
export type ClassOrder = {
  /**
   * For the data's option `classes`.
   */
  classes: Array<string>;
  /**
   * The share of right answers in that order, on a sample of the dev and training sets.
   */
  accuracy: number;
};

export type Clip = { min?: number; max?: number };

/**
 * Limits the gradients before the optimizer sees them.
 */
export type Clipping =
  | { type: "none" }
  | { type: "global-norm"; limit: number }
  | { type: "norm"; limit: number }
  | { type: "value"; limit: number };

export type ColumnErrors = {
  name: string;
  mae: number;
  rmse: number;
  r2: number;
  /**
   * Of always answering the mean of this set's targets.
   */
  baselineMae: number;
  baselineRmse: number;
};

/**
 * A few numbers that are part of the model's description. It reads no other layer.
 */
export type Constant = {
  shape: Array<number>;
  /**
   * One for each place, or one for all.
   */
  values: Array<number>;
};

/**
 * Its weight is [filters, channels / groups, ...kernel], or [channels, filters / groups, ...kernel] if transposed.
 */
export type Conv = {
  filters: number;
  kernel: Extent;
  stride?: Extent;
  /**
   * Default: true.
   */
  bias?: boolean;
  padding?: Padding;
  dilation?: Extent;
  groups?: number;
  /**
   * Only for a transposed convolution: added to the end of its output.
   */
  outputPadding?: Extent;
  /**
   * The channels are the last axis, as in a sequence of [steps, features], and not the first.
   */
  channelsLast?: boolean;
};

/**
 * How a source differs from PyTorch, whose layouts we use.
 */
export type Convention = {
  /**
   * Dense kernels are [in, out].
   */
  denseOutLast: boolean;
  /**
   * Convolution kernels are [h, w, in, out].
   */
  convOutLast: boolean;
  /**
   * Images are flattened by row, column and channel.
   */
  channelsLast: boolean;
};

export type DataClass = { name: string; train: number; dev: number; test: number };

export type DataColumn = {
  name: string;
  use: DataColumnUse;
  /**
   * Set for a column of categories that the model is given.
   */
  encoding?: DataEncoding;
  /**
   * Those categories, in the order of their inputs or numbers.
   */
  categories?: Array<string>;
};

export type DataColumnUse = "label" | "feature" | "time" | "ignored";

export type DataEncoding = "one-hot" | "number";

export type DataExample = {
  /**
   * The class, the labels that hold, or the numbers. Empty where the input is the target.
   */
  label: string;
  values: Array<number>;
};

/**
 * Over the training set. A new model computes `(x - offset) / scale`, and saves both as its `normalize`.
 */
export type DataFeature = {
  name: string;
  min: number;
  max: number;
  mean: number;
  std: number;
  offset: number;
  scale: number;
};

export type DataGiven = { dev: boolean; test: boolean };

export type DataMissing = "error" | "drop" | "mean";

/**
 * How to read the files. Options are saved with a run, so resuming needs only the files.
 */
export type DataOptions = {
  /**
   * The column to predict, or several, in any letter case. Without a header, columns are "column 1" and so on.
   * Default: a column named like "label", "class" or "target", else the last or first one that looks like a label.
   */
  label?: string | string[];
  /**
   * Columns to leave out. Default: those that only number the rows, such as "id".
   */
  ignore?: Array<string>;
  /**
   * The share of `train` that becomes the dev set when there are no dev files. Default: 0.1.
   */
  devFraction?: number;
  /**
   * Likewise for the test set. Default: 0.1, or 0 when there are dev files.
   */
  testFraction?: number;
  /**
   * Decides which rows those are. Default: 0.
   */
  splitSeed?: number;
  /**
   * Fitted on the training set. Default: "standard" for tables, "none" for images, which are already pixel / 255.
   */
  scaling?: DataScaling;
  /**
   * What to do with an empty feature cell. "mean" fills in the training set's mean. Default: "error".
   */
  missing?: DataMissing;
  /**
   * Whether the table names its columns. Default: worked out.
   */
  header?: boolean;
  /**
   * Default: worked out from the whole file.
   */
  decimal?: "." | ",";
  /**
   * Default: worked out. " " stands for any run of spaces.
   */
  delimiter?: "," | ";" | "\t" | "|" | " ";
  /**
   * One example, as [features], [steps, features] or [channels, rows, columns]. Pictures are resized to it.
   * Default: the model's, else worked out.
   */
  shape?: Array<number>;
  /**
   * What the model learns to answer. Default: worked out from the labels and the model.
   */
  task?: DataTask;
  /**
   * Reads a table as a series, in which this many rows predict the next. The split then goes by time.
   */
  window?: number;
  /**
   * Every class, in the order of the model's outputs. Default: numbers by value, and words by the alphabet.
   */
  classes?: Array<string>;
  /**
   * How to give a column of categories to the model: "one-hot" has an input for each value, and "number" has one
   * that counts from 0 in alphabetical order. A list of the values is "number" in that order.
   */
  encode?: Record<string, "one-hot" | "number" | string[]>;
  /**
   * The share of a picture's shorter side that is kept. Default: the model's, else 1.
   */
  cropFraction?: number;
  /**
   * How pictures are resized. Default: the model's, else "bilinear".
   */
  interpolation?: Interpolation;
  /**
   * Stretches pictures to the shape, instead of cutting off their longer side. Default: the model's, else false.
   */
  stretch?: boolean;
};

export type DataScaling = "standard" | "minmax" | "none";

export type DataSizes = { train: number; dev: number; test: number };

export type DataSource = "table" | "arrays" | "pictures";

/**
 * What was understood of a data set.
 */
export type DataSummary = {
  /**
   * "MNIST", or the names of the training files or their folder.
   */
  name: string;
  source: DataSource;
  /**
   * Of one example: [features], [steps, features] or [channels, rows, columns].
   */
  shape: Array<number>;
  task: DataTask;
  /**
   * [] for one class an example, [positions] for one a position, else the shape of an example's targets.
   */
  targetShape: Array<number>;
  /**
   * The classes or yes-or-no labels in the order of the model's outputs, with how often each occurs in each set.
   */
  classes: Array<DataClass>;
  sizes: DataSizes;
  /**
   * Whether each set came from the files, and not from the split.
   */
  given: DataGiven;
  /**
   * The label columns, or the array or file that holds the labels, as one text.
   */
  label: string;
  /**
   * The same as a list.
   */
  labels: Array<string>;
  /**
   * Every column of a table, in file order. Empty for other data.
   */
  columns: Array<DataColumn>;
  /**
   * One for each input of a table, or each channel of an image. A text column gives one for each of its values.
   */
  features: Array<DataFeature>;
  /**
   * One for each number to predict.
   */
  targets: Array<DataFeature>;
  scaling: DataScaling;
  /**
   * The rows in an example, if a table is read as a series.
   */
  window?: number;
  /**
   * How pictures were resized.
   */
  picture?: PictureRecipe;
  /**
   * The first training examples, unscaled. Images are channels first, as pixel / 255.
   */
  preview: Array<DataExample>;
  /**
   * Of the examples in `preview`. It is `shape`, except that large pictures are shown smaller.
   */
  previewShape: Array<number>;
  /**
   * The pictures that could not be used.
   */
  skipped: Array<SkippedFile>;
  /**
   * Each decision that was made for the user, as a sentence.
   */
  notes: Array<string>;
};

/**
 * What a model learns to answer.
 */
export type DataTask = "classes" | "labels" | "numbers" | "input";

/**
 * Works on the last axis. Its weight is [units, inputs].
 */
export type Dense = {
  units: number;
  /**
   * Default: true.
   */
  bias?: boolean;
  /**
   * Accepts an input of three or more axes, which is otherwise taken for an image that was not flattened.
   */
  lastAxis?: boolean;
};

/**
 * Filters each channel on its own, with a weight of [channels * multiplier, 1, ...kernel]. In a separable convolution
 * that is `depthwise.weight`, and `pointwise.weight` and `pointwise.bias` then mix the channels.
 */
export type Depthwise = {
  /**
   * Only for a separable convolution, which needs it.
   */
  filters?: number;
  kernel: Extent;
  /**
   * Filters for each channel. Default: 1.
   */
  multiplier?: number;
  stride?: Extent;
  /**
   * Default: true.
   */
  bias?: boolean;
  padding?: Padding;
  dilation?: Extent;
  /**
   * The channels are the last axis, as in a sequence of [steps, features], and not the first.
   */
  channelsLast?: boolean;
};

export type DevPoint = {
  step: number;
  /**
   * Of the run, when it was scored.
   */
  revision: number;
  /**
   * In the targets' own units.
   */
  loss: number;
  /**
   * The share of right answers. NaN for a model that gives numbers.
   */
  accuracy: number;
  /**
   * For a model that gives numbers: the mean absolute error.
   */
  mae?: number;
  /**
   * The root of the mean squared error.
   */
  rmse?: number;
  /**
   * One less the squared error over that of always answering the mean, averaged over the columns.
   */
  r2?: number;
};

export type Drawing = {
  /**
   * What it is drawn from, and what it leaves out, in a sentence or two.
   */
  basis: string;
  /**
   * Only to draw. Without `model.input`, the shapes are not known and each layer stands for one of the file's.
   */
  model: Model;
  outline: Outline;
  /**
   * One for each of the model's layers.
   */
  layers: Array<DrawnLayer>;
};

export type DrawnLayer = {
  /**
   * The shape of one example after it.
   */
  output: Array<number>;
  parameters: number;
  /**
   * Names in the checkpoint.
   */
  variables: Array<string>;
};

export type Dropout = {
  rate: number;
  /**
   * Axes that are dropped as a whole. [1, 2] drops whole channels of an image.
   */
  shared?: Array<number>;
};

export type Elu = {
  /**
   * Default: 1.
   */
  alpha?: number;
};

/**
 * Its weight is [tokens, width].
 */
export type Embedding = {
  /**
   * The size of the vocabulary. Ids run from 0 to one less than this.
   */
  tokens: number;
  width: number;
  /**
   * A token whose vector never learns.
   */
  paddingToken?: number;
};

/**
 * A last layer that a loss can include.
 */
export type Ending = "softmax" | "log-softmax" | "sigmoid";

/**
 * One example's input, which the page draws. It crosses as a typed array, so it is added after the rest.
 */
export type ExampleInput = Float32Array;

/**
 * What a model tells the reader before the data is read.
 */
export type Expected = {
  /**
   * Of one example: images channels first, sequences as `[steps, features]` and tokens as `[steps]`.
   */
  input?: Array<number>;
  /**
   * The source takes images as rows, columns, channels.
   */
  channelsLast: boolean;
  /**
   * Of one example, as the model's last layer gives it. It is left out where the head will be replaced.
   */
  output?: Array<number>;
  /**
   * Known when the loss is.
   */
  task?: DataTask;
  /**
   * The inputs are token ids, which are never scaled.
   */
  tokens: boolean;
  picture?: PictureRecipe;
};

/**
 * One number for every axis, or [rows, columns].
 */
export type Extent = number | [number, number];

export type Fate = "kept" | "new" | "reshaped" | "removed";

export type FieldDefault = boolean | number | string;

export type FieldKind = "whole" | "real" | "flag" | "choice" | "text" | "extent" | "padding" | "list" | "pairs";

export type FrozenCheck = { name: string; identical: boolean };

/**
 * A quick look at a classifier, on the first few hundred examples of the test set, or else of the dev set.
 */
export type Glimpse = {
  /**
   * NaN if there is nothing to look at.
   */
  accuracy: number;
  examples: Array<Verdict>;
};

/**
 * Leaves one value for each channel.
 */
export type GlobalPool = {
  /**
   * The pooled axes stay, with a length of 1.
   */
  keepAxes?: boolean;
  /**
   * The channels are the last axis, as in a sequence of [steps, features], and not the first.
   */
  channelsLast?: boolean;
};

/**
 * Normalises each group of channels, which come first, over all its positions. A group for each channel is instance
 * norm.
 */
export type Groupnorm = {
  groups: number;
  /**
   * Default: 1e-5.
   */
  epsilon?: number;
  /**
   * Whether it has a weight. Default: true.
   */
  scale?: boolean;
  /**
   * Default: true.
   */
  bias?: boolean;
};

/**
 * `slope * x + offset`, kept from 0 to 1.
 */
export type HardSigmoid = {
  /**
   * Default: 1/6.
   */
  slope?: number;
  /**
   * Default: 0.5.
   */
  offset?: number;
};

/**
 * Points are joined in pairs as a run grows.
 */
export type History = { train: Array<TrainPoint>; dev: Array<DevPoint> };

/**
 * "config": the file describes its layers, or its weights are those of a known family. "guessed": from shapes and dev
 * loss. "given": the `model` option.
 */
export type ImportBasis = "config" | "guessed" | "given";

/**
 * What was read or assumed to make a model of another framework's checkpoint.
 *
 * Importing rejects with `unsupported-model` when a layer cannot be trained here, with `data-mismatch` when the model
 * was made for inputs or targets of another shape, and with `too-few-outputs` when the data has more classes than the
 * model, which the option `newHead` settles.
 */
export type ImportReport = {
  basis: ImportBasis;
  /**
   * Set where the model was known by its weights' names, as in "ResNet-18".
   */
  family?: string;
  /**
   * Whose names and layouts the variables have, such as "Keras" or "PyTorch".
   */
  framework: string;
  /**
   * Every output of the source. Empty where the file does not name them.
   */
  outputs: Array<string>;
  /**
   * The one of `outputs` that is trained.
   */
  output?: string;
  loss: Loss;
  lossBasis: LossBasis;
  /**
   * The layers of code, such as Keras's Lambda, that need a scaling to stand in for them.
   */
  standIns: Array<string>;
  /**
   * What the file does not record, for the model in use. To change one, pass an edited `model` with `from`.
   */
  assumptions: Array<Assumption>;
  /**
   * The model in use first, then its rivals by dev loss. The `model` and the `convention` of any can be passed with `from`.
   */
  candidates: Array<Candidate>;
  /**
   * How many dev examples the candidates were scored on.
   */
  examples: number;
  /**
   * How many candidates were scored, including those dropped early.
   */
  tried: number;
  /**
   * What became of the optimizer's state, as a sentence.
   */
  optimizer: string;
  /**
   * Each variable's name here and in the source.
   */
  variables: Array<ImportedVariable>;
  /**
   * Even the best candidate is little better than guessing. `warnings` says so too.
   */
  nearChance: boolean;
  /**
   * Set if the model does far better with the data's classes in another order.
   */
  betterOrder?: ClassOrder;
  warnings: Array<string>;
};

export type ImportedVariable = { name: string; source: string };

export type InputField = {
  name: string;
  /**
   * What a text field can be. Empty for a number.
   */
  categories: Array<string>;
  /**
   * If it is left empty, the training set's mean stands in.
   */
  optional: boolean;
  /**
   * How many numbers the cell holds, with spaces between them. It is nearly always 1.
   */
  length: number;
};

/**
 * What a model can be asked, for drawing a form.
 */
export type InputForm = {
  /**
   * The cells of a row, in order. Empty for a model that takes images.
   */
  fields: Array<InputField>;
  /**
   * For a series, how many rows one answer needs, earliest first.
   */
  window?: number;
  /**
   * Set if the model can be given pictures.
   */
  picture?: PictureRecipe;
};

export type Interpolation = "nearest" | "bilinear" | "bicubic";

/**
 * One training step of a model that is mostly one kind of kernel, on both devices.
 */
export type KernelMeasurement = {
  name: string;
  /**
   * The distance between the two devices' results, as a share of the size of the CPU's.
   */
  gap: number;
  agrees: boolean;
  cpuMilliseconds: number;
  gpuMilliseconds: number;
};

export type LabelCounts = {
  name: string;
  truePositives: number;
  falsePositives: number;
  falseNegatives: number;
  trueNegatives: number;
};

export type Layer = {
  /**
   * Needed by a layer that has variables, or that another layer names.
   */
  name?: string;
  /**
   * The names of earlier layers, or "input" for the model's input. Default: the layer before.
   */
  inputs?: Array<string>;
  /**
   * The name of an earlier layer whose variables this one uses, as when one layer is called twice.
   */
  shares?: string;
  /**
   * Single variables that come from elsewhere, such as `{ weight: "embedding.weight" }`. Each is the name of an
   * earlier layer's variable, or of an earlier layer that computes it from variables alone.
   */
  tied?: { [key in string]: string };
} & (
  | ({ type: "dense" } & NamedLayer<Dense>)
  | ({ type: "conv1d" } & Conv)
  | ({ type: "conv2d" } & NamedLayer<Conv>)
  | ({ type: "convtranspose1d" } & Conv)
  | ({ type: "convtranspose2d" } & Conv)
  | ({ type: "depthwise1d" } & Depthwise)
  | ({ type: "depthwise2d" } & Depthwise)
  | ({ type: "separable1d" } & Depthwise)
  | ({ type: "separable2d" } & Depthwise)
  | ({ type: "maxpool1d" } & Pool)
  | ({ type: "maxpool2d" } & Pool)
  | ({ type: "avgpool1d" } & Pool)
  | ({ type: "avgpool2d" } & Pool)
  | ({ type: "globalavgpool" } & GlobalPool)
  | ({ type: "globalmaxpool" } & GlobalPool)
  | ({ type: "adaptiveavgpool" } & AdaptivePool)
  | ({ type: "reducesum" } & Reduce)
  | ({ type: "reducemean" } & Reduce)
  | ({ type: "reducemax" } & Reduce)
  | ({ type: "batchnorm" } & NamedLayer<Batchnorm>)
  | ({ type: "layernorm" } & Layernorm)
  | ({ type: "rmsnorm" } & Layernorm)
  | ({ type: "groupnorm" } & Groupnorm)
  | ({ type: "dropout" } & Dropout)
  | ({ type: "embedding" } & Embedding)
  | ({ type: "rnn" } & Recurrent)
  | ({ type: "gru" } & Recurrent)
  | ({ type: "lstm" } & Recurrent)
  | ({ type: "attention" } & Attention)
  | { type: "relu" }
  | { type: "relu6" }
  | ({ type: "leakyrelu" } & LeakyRelu)
  | ({ type: "prelu" } & Prelu)
  | ({ type: "elu" } & Elu)
  | { type: "selu" }
  | { type: "gelu" }
  | { type: "gelutanh" }
  | { type: "silu" }
  | { type: "mish" }
  | { type: "tanh" }
  | { type: "sigmoid" }
  | ({ type: "hardsigmoid" } & HardSigmoid)
  | { type: "hardswish" }
  | { type: "softplus" }
  | { type: "softsign" }
  | ({ type: "softmax" } & Along)
  | ({ type: "logsoftmax" } & Along)
  | ({ type: "scale" } & Scale)
  | ({ type: "clip" } & Clip)
  | ({ type: "power" } & Power)
  | { type: "exp" }
  | { type: "log" }
  | { type: "abs" }
  | { type: "erf" }
  | { type: "sin" }
  | { type: "cos" }
  | { type: "floor" }
  | { type: "detach" }
  | { type: "identity" }
  | { type: "add" }
  | { type: "subtract" }
  | { type: "multiply" }
  | { type: "divide" }
  | { type: "average" }
  | { type: "maximum" }
  | { type: "minimum" }
  | { type: "equal" }
  | { type: "greater" }
  | { type: "where" }
  | ({ type: "concat" } & Along)
  | { type: "matmul" }
  | { type: "flatten" }
  | ({ type: "reshape" } & Reshape)
  | ({ type: "repeat" } & Reshape)
  | ({ type: "permute" } & Permute)
  | ({ type: "slice" } & Slice)
  | ({ type: "take" } & Take)
  | ({ type: "pad" } & Pad)
  | ({ type: "resize" } & Resize)
  | ({ type: "variable" } & Table)
  | ({ type: "constant" } & Constant)
  | ({ type: "unknown" } & Unknown)
);

/**
 * One option of a layer.
 */
export type LayerField = {
  key: string;
  label: string;
  kind: FieldKind;
  /**
   * The words that a choice or a padding may be.
   */
  choices: Array<string>;
  /**
   * What holds if the option is left out. Absent if it is required.
   */
  default?: FieldDefault;
  /**
   * Few people change it, so it may be kept out of sight until it is set.
   */
  advanced: boolean;
};

export type LayerInfo = {
  /**
   * The shape of one example after this layer.
   */
  output: Array<number>;
  /**
   * The weights and biases that it owns.
   */
  parameters: number;
  frozen: boolean;
};

export type LayerKind =
  | ({ type: "dense" } & NamedLayer<Dense>)
  | ({ type: "conv1d" } & Conv)
  | ({ type: "conv2d" } & NamedLayer<Conv>)
  | ({ type: "convtranspose1d" } & Conv)
  | ({ type: "convtranspose2d" } & Conv)
  | ({ type: "depthwise1d" } & Depthwise)
  | ({ type: "depthwise2d" } & Depthwise)
  | ({ type: "separable1d" } & Depthwise)
  | ({ type: "separable2d" } & Depthwise)
  | ({ type: "maxpool1d" } & Pool)
  | ({ type: "maxpool2d" } & Pool)
  | ({ type: "avgpool1d" } & Pool)
  | ({ type: "avgpool2d" } & Pool)
  | ({ type: "globalavgpool" } & GlobalPool)
  | ({ type: "globalmaxpool" } & GlobalPool)
  | ({ type: "adaptiveavgpool" } & AdaptivePool)
  | ({ type: "reducesum" } & Reduce)
  | ({ type: "reducemean" } & Reduce)
  | ({ type: "reducemax" } & Reduce)
  | ({ type: "batchnorm" } & NamedLayer<Batchnorm>)
  | ({ type: "layernorm" } & Layernorm)
  | ({ type: "rmsnorm" } & Layernorm)
  | ({ type: "groupnorm" } & Groupnorm)
  | ({ type: "dropout" } & Dropout)
  | ({ type: "embedding" } & Embedding)
  | ({ type: "rnn" } & Recurrent)
  | ({ type: "gru" } & Recurrent)
  | ({ type: "lstm" } & Recurrent)
  | ({ type: "attention" } & Attention)
  | { type: "relu" }
  | { type: "relu6" }
  | ({ type: "leakyrelu" } & LeakyRelu)
  | ({ type: "prelu" } & Prelu)
  | ({ type: "elu" } & Elu)
  | { type: "selu" }
  | { type: "gelu" }
  | { type: "gelutanh" }
  | { type: "silu" }
  | { type: "mish" }
  | { type: "tanh" }
  | { type: "sigmoid" }
  | ({ type: "hardsigmoid" } & HardSigmoid)
  | { type: "hardswish" }
  | { type: "softplus" }
  | { type: "softsign" }
  | ({ type: "softmax" } & Along)
  | ({ type: "logsoftmax" } & Along)
  | ({ type: "scale" } & Scale)
  | ({ type: "clip" } & Clip)
  | ({ type: "power" } & Power)
  | { type: "exp" }
  | { type: "log" }
  | { type: "abs" }
  | { type: "erf" }
  | { type: "sin" }
  | { type: "cos" }
  | { type: "floor" }
  | { type: "detach" }
  | { type: "identity" }
  | { type: "add" }
  | { type: "subtract" }
  | { type: "multiply" }
  | { type: "divide" }
  | { type: "average" }
  | { type: "maximum" }
  | { type: "minimum" }
  | { type: "equal" }
  | { type: "greater" }
  | { type: "where" }
  | ({ type: "concat" } & Along)
  | { type: "matmul" }
  | { type: "flatten" }
  | ({ type: "reshape" } & Reshape)
  | ({ type: "repeat" } & Reshape)
  | ({ type: "permute" } & Permute)
  | ({ type: "slice" } & Slice)
  | ({ type: "take" } & Take)
  | ({ type: "pad" } & Pad)
  | ({ type: "resize" } & Resize)
  | ({ type: "variable" } & Table)
  | ({ type: "constant" } & Constant)
  | ({ type: "unknown" } & Unknown);

export type LayerKindInfo = {
  type: string;
  title: string;
  /**
   * The heading under which it is offered.
   */
  group: string;
  /**
   * A new layer of this kind. If it has variables, its name is a stem to put a number after.
   */
  layer: Layer;
  leastInputs: number;
  /**
   * Absent if there is no limit.
   */
  mostInputs?: number;
  place: LayerPlace;
  /**
   * Whether people add it by hand. The others only come with an imported model.
   */
  offered: boolean;
  fields: Array<LayerField>;
};

/**
 * Where a new layer most likely belongs.
 */
export type LayerPlace = "start" | "before-flattening" | "before-head" | "end";

/**
 * What a new list of layers does to each variable.
 */
export type LayerPlan = { layers: Array<LayerInfo>; variables: Array<VariableChange>; outline: Outline };

/**
 * What one layer or variable uses in place of the optimizer's own settings. The schedule scales its rate too.
 */
export type LayerSettings = { learningRate?: number; weightDecay?: number };

/**
 * Normalises each position over the last axes. RMS norm takes no mean off, and has no bias by default.
 */
export type Layernorm = {
  /**
   * How many of the last axes are normalised together. Default: 1.
   */
  axes?: number;
  /**
   * Default: 1e-5.
   */
  epsilon?: number;
  /**
   * Whether it has a weight. Default: true.
   */
  scale?: boolean;
  bias?: boolean;
};

export type LeakyRelu = {
  /**
   * Below zero. Default: 0.01.
   */
  slope?: number;
};

/**
 * Each is a mean over examples, positions and outputs, with PyTorch's definition.
 */
export type Loss = "cross-entropy" | "binary-cross-entropy" | "mse" | "mae" | "huber";

/**
 * "given": by the caller. "recorded": in the file. "assumed": from the data's targets and the last layer.
 */
export type LossBasis = "given" | "recorded" | "assumed";

export type Mismatch = { name: string; model: Array<number>; source: Array<number> };

export type Model = {
  /**
   * In running order. The last one gives the model's output.
   */
  layers: Array<Layer>;
  /**
   * One example. Images are channels first, and sequences are [steps, features]. Default: the data's shape.
   */
  input?: Array<number>;
  /**
   * Applied to the input: one value for all, or one for each channel of an image or feature of anything else.
   */
  normalize?: Normalize;
  /**
   * The last layer gives `(target - mean) / std`. Predictions are turned back into the target's own units.
   */
  denormalize?: Normalize;
  /**
   * Default: what the data's targets and the last layer imply.
   */
  loss?: Loss;
  /**
   * The source's final softmax or sigmoid, which the loss now includes. An ONNX export puts it back.
   */
  ending?: Ending;
  /**
   * The source takes images as [rows, columns, channels]. Arrays and ONNX exports then do too.
   */
  channelsLast?: boolean;
};

export type ModelSummary = {
  /**
   * Absent for bare weights, whose layers can only be guessed, with data. With obstacles it may be partial.
   */
  model?: Model;
  /**
   * Absent until the shape of the input is known.
   */
  outline?: Outline;
  /**
   * One for each of the model's layers, if there is an outline.
   */
  layers: Array<LayerInfo>;
  /**
   * Such as "ResNet-18", where the model was known by its weights' names.
   */
  family?: string;
  /**
   * Every output of the source. The option `output` chooses one.
   */
  outputs: Array<string>;
  obstacles: Array<Obstacle>;
  /**
   * What `createTrainer` would reject with.
   */
  refusal?: { code: string; message: string };
  picture?: PictureRecipe;
  warnings: Array<string>;
};

/**
 * A layer whose `name` needs no check for `undefined`, as programs for the first release expect.
 */
export type NamedLayer<Options> = { name: string } & Options;

/**
 * `(x - mean) / std`, with one value for all, or one for each channel or feature.
 */
export type Normalize = { mean: Array<number>; std: Array<number> };

/**
 * Something that cannot be trained here.
 */
export type Obstacle = {
  /**
   * The layer or node, as the source names it.
   */
  name: string;
  /**
   * Follows the name, as in "is a 3D convolution".
   */
  fault: string;
  /**
   * Whether the option `standIns` settles it.
   */
  standIn: boolean;
};

export type Optimizer = {
  name: OptimizerName;
  learningRate: number;
  /**
   * For SGD and RMSprop. Default: 0.
   */
  momentum?: number;
  /**
   * SGD's momentum looks one step ahead.
   */
  nesterov?: boolean;
  /**
   * Default: 0.01 for AdamW, else 0.
   */
  weightDecay?: number;
  /**
   * For Adam and AdamW. Default: [0.9, 0.999].
   */
  betas?: [number, number];
  /**
   * The share of RMSprop's mean square that each step keeps. Default: 0.99.
   */
  alpha?: number;
  /**
   * Default: 1e-8.
   */
  epsilon?: number;
  /**
   * RMSprop adds epsilon under the square root, as Keras and TensorFlow do.
   */
  epsilonUnderRoot?: boolean;
};

export type OptimizerName = "sgd" | "adam" | "adamw" | "rmsprop";

export type Outline = {
  /**
   * One for each layer.
   */
  lines: Array<OutlineLine>;
  /**
   * The outermost blocks, in running order. A layer need not be in one.
   */
  blocks: Array<Block>;
  /**
   * The position of the layer that decides how many outputs the model gives.
   */
  head?: number;
  /**
   * What to unfreeze after the head: the last block before it, and all between the two.
   */
  lastBlock?: Block;
};

export type OutlineLine = {
  /**
   * Such as "Conv 3×3, stride 2".
   */
  words: string;
  /**
   * The positions of the layers that it reads, where -1 is the model's input.
   */
  sources: Array<number>;
  /**
   * The column down which its output runs to the last layer that reads it. The model's input runs down column 0.
   */
  lane: number;
  /**
   * Whether it has variables of its own that training changes, and so can be frozen.
   */
  learns: boolean;
};

/**
 * What a loss takes the model's outputs for.
 */
export type Outputs = "classes" | "yes-or-no" | "numbers";

export type Pad = {
  /**
   * [before, after] for each of the last axes. A negative amount crops.
   */
  amounts: Array<[number, number]>;
  /**
   * Default: "constant".
   */
  mode?: PadMode;
  /**
   * The constant. Default: 0.
   */
  value?: number;
};

export type PadMode = "constant" | "reflect" | "symmetric" | "edge" | "wrap";

/**
 * "same" pads as TensorFlow does, with the odd row or column at the end. "causal" pads only at the start, so that no
 * output sees a later input. A number, or [rows, columns], pads both ends alike.
 */
export type Padding = "same" | "causal" | Extent | { before: Extent; after: Extent };

export type Permute = {
  /**
   * Axis `i` of the result is axis `order[i]` of the input.
   */
  order: Array<number>;
};

/**
 * How a picture of any size becomes an input.
 */
export type PictureRecipe = {
  /**
   * Rows and columns.
   */
  size: [number, number];
  /**
   * The picture is resized to `size / cropFraction`, and its middle is kept.
   */
  cropFraction: number;
  interpolation: Interpolation;
  /**
   * Whether resizing stretches the picture, as Keras does, instead of keeping its proportions.
   */
  stretch: boolean;
};

export type Pool = {
  size: Extent;
  /**
   * Default: `size`.
   */
  stride?: Extent;
  padding?: Padding;
  dilation?: Extent;
  /**
   * Also keeps a last window that hangs over the end, as PyTorch's `ceil_mode` does.
   */
  ceil?: boolean;
  /**
   * Whether an average counts the padding as zeros. Default: true, as in PyTorch, except for "same" padding.
   */
  countPadding?: boolean;
  /**
   * The channels are the last axis, as in a sequence of [steps, features], and not the first.
   */
  channelsLast?: boolean;
};

export type Power = { exponent: number };

export type PredictedPoint = { column: number; target: number; predicted: number };

/**
 * A model's answers to new examples.
 */
export type Predictions = {
  task: DataTask;
  /**
   * The name of each of an answer's values.
   */
  outputs: Array<string>;
  /**
   * The names of `cells`: a table's columns, or "file" for pictures.
   */
  columns: Array<string>;
  /**
   * For each answer, the row or file that it is for.
   */
  cells: Array<Array<string>>;
  answers: Array<Answer>;
  /**
   * Rows and pictures that have no answer.
   */
  skipped: Array<SkippedFile>;
  notes: Array<string>;
  /**
   * The cells with their answers, as a file to download.
   */
  csv: string;
};

/**
 * A leaky ReLU whose slopes learn.
 */
export type Prelu = {
  /**
   * The shape of the slopes, which is broadcast against the input. Default: one slope for each channel, which is
   * the first axis. The weight is stored flat, unless the slopes differ along more than one axis.
   */
  shape?: Array<number>;
};

export type Preset = "softmax" | "mlp" | "cnn" | "convnet" | "best" | "lstm";

/**
 * Takes [steps, features]. Its variables are those of PyTorch's layers, from `weight_ih_l0` to `bias_hh_l0_reverse`.
 */
export type Recurrent = {
  units: number;
  /**
   * How many are stacked. Default: 1.
   */
  layers?: number;
  /**
   * Also runs backwards, and gives both results side by side.
   */
  bidirectional?: boolean;
  /**
   * Runs from the last step to the first. The outputs stay in the order of the inputs.
   */
  reverse?: boolean;
  /**
   * Gives [steps, units] and not only the last output of each direction.
   */
  sequences?: boolean;
  /**
   * An LSTM gives its cell after each direction's output, which doubles its width.
   */
  cells?: boolean;
  /**
   * Default: "tanh".
   */
  activation?: CellActivation;
  /**
   * Default: "sigmoid".
   */
  gateActivation?: CellActivation;
  /**
   * Default: true.
   */
  bias?: boolean;
  /**
   * Whether the recurrent product has a bias of its own, as in PyTorch. Default: `bias`.
   */
  recurrentBias?: boolean;
  /**
   * A GRU's reset gate scales the recurrent product, as in PyTorch, and not the state before it. Default: true.
   */
  resetAfter?: boolean;
  /**
   * Takes one more input, [steps], whose zeros mark steps to skip. A skipped step repeats the output before it.
   */
  masked?: boolean;
  /**
   * Takes one more input, after any mask: the initial state of each layer and direction, as a row. An LSTM's row is
   * its output and then its cell.
   */
  initialState?: boolean;
};

export type Reduce = {
  /**
   * Of one example. -1 is the last.
   */
  axes: Array<number>;
  /**
   * The reduced axes stay, with a length of 1.
   */
  keepAxes?: boolean;
};

export type Regression = {
  /**
   * One for each target column. Outputs without names, such as an image's pixels, are one column.
   */
  columns: Array<ColumnErrors>;
  /**
   * A sample, spread over the set.
   */
  points: Array<PredictedPoint>;
  /**
   * The examples with the largest errors, worst first.
   */
  worst: Array<WorstRow>;
};

/**
 * A reshape gives the same values another shape. A repeat copies axes of length 1 until they have that shape.
 */
export type Reshape = {
  /**
   * Of one example. In a reshape, one length may be -1 for whatever is left.
   */
  shape: Array<number>;
};

/**
 * Give `scales` or `size`, with one number for each of the last axes.
 */
export type Resize = {
  scales?: Array<number>;
  size?: Array<number>;
  /**
   * Default: "nearest".
   */
  interpolation?: ResizeInterpolation;
  /**
   * Default: "start" for "nearest", and otherwise "half-pixel", as in PyTorch.
   */
  alignment?: Alignment;
};

export type ResizeInterpolation = "nearest" | "nearest-after" | "closest-earlier" | "closest-later" | "linear";

export type RestoreOptions = {
  /**
   * Rejects, changing nothing, unless everything matches.
   */
  strict?: boolean;
  /**
   * Reports without changing anything.
   */
  dryRun?: boolean;
  /**
   * That of the source's variables which have the model's own names. By default they are taken as they are. "auto"
   * rejects with `ambiguous-layout` if the layout matters and the shapes do not show it.
   */
  layout?: WeightLayout;
};

export type RestoreReport = {
  restored: Array<string>;
  missing: Array<string>;
  unused: Array<string>;
  mismatched: Array<string>;
  /**
   * Both shapes of each of `mismatched`.
   */
  shapes: Array<Mismatch>;
  /**
   * For a missing variable, an unused one with a similar name, and with its shape in either layout.
   */
  suggestions: Array<Suggestion>;
  /**
   * Those of `restored` that were brought from TensorFlow's layout to ours.
   */
  converted: Array<string>;
  /**
   * Those of `restored` that fit in either layout, and were taken as they are without a sign that this is right.
   */
  ambiguous: Array<string>;
};

/**
 * What changes as a run trains.
 */
export type RunProgress = {
  step: number;
  /**
   * Changes with the layers, the loss, restored values and the data. Scores compare only within one revision.
   */
  revision: number;
  /**
   * The step at which this revision began.
   */
  revisedAt: number;
  stepsPerEpoch: number;
  /**
   * The rate of the next step, with the schedule applied.
   */
  learningRate: number;
  settings: Settings;
  /**
   * Layers that the last edit initialised, and those of earlier edits that had not trained by then.
   */
  newLayers: Array<string>;
  /**
   * Those of `newLayers` that have not trained yet.
   */
  untrainedLayers: Array<string>;
  history: History;
  /**
   * The newest dev evaluation of this revision.
   */
  latest?: DevPoint;
  /**
   * The dev score of the model exactly as it is now, if that has been measured.
   */
  score?: Score;
  /**
   * The dev evaluation of this revision with the lowest loss.
   */
  best?: DevPoint;
  /**
   * Whether what the frozen first layers make of each example is computed only once.
   */
  cachesFeatures: boolean;
};

/**
 * What changes only with an edit.
 */
export type RunStructure = {
  /**
   * One for each of the model's layers.
   */
  layers: Array<LayerInfo>;
  outline: Outline;
  loss: Loss;
  outputs: Outputs;
  /**
   * The names of the outputs, where they are known.
   */
  classes: Array<string>;
  /**
   * False for a trainer that was given `data: null`.
   */
  hasData: boolean;
  /**
   * The framework that the model came from, if `sourceCheckpoint` can give it back.
   */
  importedFrom?: string;
};

/**
 * `factor * x + offset`.
 */
export type Scale = {
  /**
   * Default: 1.
   */
  factor?: number;
  /**
   * Default: 0.
   */
  offset?: number;
};

/**
 * Scales the learning rate by the number of steps taken since the schedule was set.
 */
export type Schedule =
  | { type: "constant" }
  | { type: "step"; every: number; factor: number }
  | { type: "exponential"; every: number; factor: number }
  | {
      type: "cosine";
      steps: number;
      warmup?: number;
      /**
       * The share of the rate that it falls to. It never goes below 0.001.
       */
      floor?: number;
    }
  | {
      type: "polynomial";
      steps: number;
      power: number;
      /**
       * The share of the rate that it falls to. Default: 0.001.
       */
      floor?: number;
    }
  | { type: "piecewise"; boundaries: Array<number>; factors: Array<number> }
  | { type: "inverse-time"; every: number; decay: number; staircase?: boolean };

export type Score = {
  /**
   * In the targets' own units.
   */
  loss: number;
  /**
   * The share of right answers. NaN for a model that gives numbers.
   */
  accuracy: number;
  /**
   * For a model that gives numbers: the mean absolute error.
   */
  mae?: number;
  /**
   * The root of the mean squared error.
   */
  rmse?: number;
  /**
   * One less the squared error over that of always answering the mean, averaged over the columns.
   */
  r2?: number;
};

export type Settings = {
  /**
   * Default: Adam at 0.001.
   */
  optimizer: Optimizer;
  /**
   * Default: constant.
   */
  schedule: Schedule;
  /**
   * Default: none.
   */
  clipping: Clipping;
  /**
   * A rate or a decay of its own, by the name of a layer or of one variable.
   */
  layerSettings: { [key in string]: LayerSettings };
  /**
   * Default: 64.
   */
  batchSize: number;
  /**
   * Default: 0.
   */
  seed: number;
  /**
   * Default: true. False is file order.
   */
  shuffle: boolean;
  /**
   * Each training image moves by up to this many pixels along each axis. Default: 0.
   */
  shift: number;
  /**
   * Half of the training images are mirrored left to right. Default: false.
   */
  flip: boolean;
  /**
   * Each training image loses up to this share of its width and height, and is enlarged again. Default: 0.
   */
  crop: number;
  /**
   * Steps between evaluations of the dev set. Default: 0, for none.
   */
  devEvery: number;
  /**
   * Training stops after this many dev evaluations with no new best loss. Default: 0, for never.
   */
  patience: number;
};

export type SkippedFile = { file: string; reason: string };

/**
 * Takes a range along one axis, as Python's `start:end:step` does.
 */
export type Slice = { axis: number; start?: number; end?: number; step?: number };

export type Suggestion = { missing: string; unused: string };

/**
 * A variable on its own, such as learned positions. It reads no other layer, and is the same for every example.
 */
export type Table = {
  shape: Array<number>;
  /**
   * It never learns, and its variable is called `values` and not `weight`.
   */
  fixed?: boolean;
};

/**
 * Takes the listed positions along one axis.
 */
export type Take = {
  axis: number;
  /**
   * -1 is the last.
   */
  positions: Array<number>;
  /**
   * With one position, the axis itself goes, as when the last step of a sequence is taken.
   */
  dropAxis?: boolean;
};

/**
 * The mean training loss of the steps up to `step`.
 */
export type TrainPoint = { step: number; loss: number };

/**
 * Another framework's operator that has no counterpart here. A model that needs it can be drawn, but not run.
 */
export type Unknown = {
  operator: string;
  /**
   * Of its output.
   */
  shape: Array<number>;
};

export type VariableChange = { name: string; layer: string; shape: Array<number>; fate: Fate };

/**
 * What the model made of one example.
 */
export type Verdict = {
  /**
   * Its place in its set.
   */
  index: number;
  label: number;
  predicted: number;
  confidence: number;
  input: ExampleInput;
};

/**
 * "pytorch": dense weights are [out, in], as they are here. "tensorflow": they are [in, out], convolution kernels are
 * [rows, columns, in, out], and images are flattened with their channels last. "auto": as the shapes show.
 */
export type WeightLayout = "auto" | "pytorch" | "tensorflow";

export type WorstRow = {
  /**
   * Its place in its set.
   */
  index: number;
  targets: Array<number>;
  predicted: Array<number>;
  input: ExampleInput;
};
