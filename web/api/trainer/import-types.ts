// What was read or assumed to make a model of another framework's checkpoint.
//
// Importing rejects with `unsupported-model` when a layer cannot be trained here, with `data-mismatch` when the model
// was made for inputs of another shape, and with `too-few-outputs` when the data has more classes than the model,
// which the option `newHead` settles.

import type { Model } from "./model";

export interface ImportReport {
  /** "config": the file describes its layers. "guessed": from shapes and dev loss. "given": the `model` option. */
  basis: "config" | "guessed" | "given";
  /** Whose names and layouts the variables have, such as "Keras" or "PyTorch". */
  framework: string;
  /** What the file does not record, for the model in use. To change one, pass an edited `model` with `from`. */
  assumptions: Assumption[];
  /** The model in use first, then its rivals by dev loss. Any `model` here can be passed with `from`. */
  candidates: Candidate[];
  /** How many dev examples the candidates were scored on. */
  examples: number;
  /** How many candidates were scored, including those dropped early. */
  tried: number;
  /** What became of the optimizer's state, as a sentence. */
  optimizer: string;
  /** Each variable's name here and in the source. */
  variables: { name: string; source: string }[];
  /** Even the best candidate is little better than guessing. `warnings` says so too. */
  nearChance: boolean;
  warnings: string[];
}

export interface Assumption {
  /** Such as "Input scaling", "Activation" or "Pooling". */
  topic: string;
  /** Such as "pixel / 255". */
  choice: string;
}

export interface Candidate {
  model: Model;
  /** How it differs from the model in use, such as "Activation: GELU". */
  description: string;
  loss: number;
  accuracy: number;
}
