// What is trained, and how. Defaults are PyTorch's.

export type Preset = "softmax" | "mlp" | "cnn" | "convnet" | "best";

export interface Model {
  layers: Layer[];
  /** One example, channels first. Default: the data's shape. */
  input?: number[];
  /** Applied by the model: one value for all, or one for each channel or feature. */
  normalize?: { mean: number[]; std: number[] };
}

/** "same" pads as TensorFlow does, unevenly if need be. */
export type Padding = number | "same";

export type Layer =
  | { type: "dense"; name: string; units: number; bias?: boolean }
  | {
      type: "conv2d";
      name: string;
      filters: number;
      kernel: number;
      stride?: number;
      bias?: boolean;
      padding?: Padding;
    }
  | { type: "batchnorm"; name: string; epsilon?: number; momentum?: number }
  | { type: "maxpool2d" | "avgpool2d"; size: number; stride?: number; padding?: Padding }
  | { type: "dropout"; rate: number }
  | { type: "relu" | "tanh" | "sigmoid" | "gelu" | "flatten" };

export interface Optimizer {
  name: "sgd" | "adam" | "adamw";
  learningRate: number;
  momentum?: number;
  weightDecay?: number;
  betas?: [number, number];
  epsilon?: number;
}

/** Scales the learning rate, counting steps from when the schedule was set. */
export type Schedule =
  | { type: "constant" }
  | { type: "step"; every: number; factor: number }
  | { type: "cosine"; steps: number; warmup?: number };

export interface Settings {
  /** Default: Adam at 0.001. */
  optimizer: Optimizer;
  /** Default: constant. */
  schedule: Schedule;
  /** Default: 64. */
  batchSize: number;
  /** Default: 0. */
  seed: number;
  /** Default: true. False is file order. */
  shuffle: boolean;
  /** Each training image moves by up to this many pixels along each axis. Default: 0. */
  shift: number;
  /** Steps between evaluations of the dev set. Default: 0, for none. */
  devEvery: number;
  /** Stop after this many dev evaluations with no new best loss. Default: 0, for never. */
  patience: number;
}
