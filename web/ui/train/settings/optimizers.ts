// The optimizers and losses as the page offers them.
import type { Loss, Optimizer } from "../../../api";

export const OPTIMIZERS = [
  { value: "adam", label: "Adam" },
  { value: "adamw", label: "AdamW" },
  { value: "sgd", label: "SGD" },
  { value: "rmsprop", label: "RMSprop" },
] as const;

export const LOSSES: { value: Loss; label: string }[] = [
  { value: "cross-entropy", label: "Cross-entropy" },
  { value: "binary-cross-entropy", label: "Binary cross-entropy" },
  { value: "mse", label: "MSE" },
  { value: "mae", label: "MAE" },
  { value: "huber", label: "Huber" },
];

/** A rate that most small models learn at. One optimizer's is far too high or low for another. */
export const USUAL_RATES: Record<Optimizer["name"], number> = { adam: 0.001, adamw: 0.001, sgd: 0.1, rmsprop: 0.001 };

/** PyTorch's, which the trainer uses when none is given. */
export const DEFAULT_DECAY: Record<Optimizer["name"], number> = { adam: 0, adamw: 0.01, sgd: 0, rmsprop: 0 };
