// Your own data: the files to give. The options, the summary and the answers are generated from Rust.
import type { DataOptions } from "./generated";

export type {
  Answer,
  DataColumn,
  DataFeature,
  DataOptions,
  DataSummary,
  DataTask,
  Expected,
  InputField,
  InputForm,
  PictureRecipe,
  Predictions,
  SkippedFile,
} from "./generated";

/**
 * CSV or TSV, IDX (either with or without gzip), .npz or .npy; or pictures, as a folder's files or a zip, with a
 * subfolder for each class. A file's path is its `webkitRelativePath`, or else its name. Several tables in one list are
 * joined. Files, arrays and folders whose names say that they are a dev or test set (`t10k-…`, `x_test`, `val/`) become
 * that set, so they can all go in `train`.
 *
 * Bad data rejects with `invalid-data`. Data that can be read in two ways rejects with `ambiguous-data`, and the
 * message names the option that settles it.
 */
export interface DataFiles extends DataOptions {
  train: File[];
  dev?: File[];
  test?: File[];
}

/**
 * New examples for a model: tables, arrays, pictures, or a zip of pictures; or rows with a cell for each field of the
 * model's `InputForm`.
 */
export type Question = { files: File[] } | { rows: (string | number)[][] };
