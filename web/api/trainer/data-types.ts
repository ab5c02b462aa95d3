// Your own training data: what to give, and what was understood of it.

/**
 * CSV or TSV, IDX (either with or without gzip), .npz or .npy. Several tables in one list are joined.
 * Files and arrays whose names say that they are a dev or test set (`t10k-…`, `x_test`) become that set, so
 * Fashion-MNIST's four files or a Keras .npz can all go in `train`.
 *
 * Bad data rejects with `invalid-data`. Data that can be read in two ways rejects with `ambiguous-data`, and the
 * message names the option that settles it. Options are saved with a run, so resuming needs only the files.
 */
export interface DataFiles extends DataOptions {
  train: File[];
  dev?: File[];
  test?: File[];
}

export interface DataOptions {
  /**
   * A column's name, in any letter case. Without a header, columns are "column 1", "column 2" and so on.
   * Default: a column named like "label", "class" or "target", else the last or first one that looks like classes.
   */
  label?: string;
  /** Columns to leave out. Default: those that only number the rows, such as "id". */
  ignore?: string[];
  /** The share of `train` that becomes the dev set when there are no dev files. Default: 0.1. */
  devFraction?: number;
  /** Likewise for the test set. Default: 0.1, or 0 when there are dev files. */
  testFraction?: number;
  /** Decides which rows those are. Default: 0. */
  splitSeed?: number;
  /** Fitted on the training set. Default: "standard" for tables, "none" for images, which are already pixel / 255. */
  scaling?: "standard" | "minmax" | "none";
  /** What to do with an empty feature cell. "mean" fills in the training set's mean. Default: "error". */
  missing?: "error" | "drop" | "mean";
  /** Whether the table names its columns. Default: worked out. */
  header?: boolean;
  /** Default: worked out from the whole file. */
  decimal?: "." | ",";
  /** Default: worked out. " " stands for any run of spaces. */
  delimiter?: "," | ";" | "\t" | "|" | " ";
  /** One example, as [features] or [channels, rows, columns]. Default: worked out. */
  shape?: number[];
}

export interface DataSummary {
  /** "MNIST", or the names of the training files. */
  name: string;
  /** [features] or [channels, rows, columns]. */
  shape: number[];
  /** In the order of the model's outputs, with the number of examples in each set. */
  classes: { name: string; train: number; dev: number; test: number }[];
  sizes: { train: number; dev: number; test: number };
  /** Whether each set came from the files, and not from the split. */
  given: { dev: boolean; test: boolean };
  /** The label column, or the array or file that holds the labels. */
  label: string;
  /** Every column of a table, in file order. Empty for IDX and arrays. */
  columns: { name: string; use: "label" | "feature" | "ignored" }[];
  /** One for each input of a table, or each channel of an image. A text column gives one for each of its values. */
  features: DataFeature[];
  scaling: "standard" | "minmax" | "none";
  /** The first training examples, unscaled. Images are channels first, as pixel / 255. */
  preview: { label: string; values: number[] }[];
  /** Each decision that was made for the user, as a sentence. */
  notes: string[];
}

/** Over the training set. A new model computes `(x - offset) / scale`, and saves both as its `normalize`. */
export interface DataFeature {
  name: string;
  min: number;
  max: number;
  mean: number;
  std: number;
  offset: number;
  scale: number;
}
