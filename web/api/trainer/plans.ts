// How each preset is best trained.
import type { Preset, Settings } from "./generated";

export interface PresetPlan {
  settings: Partial<Settings>;
  epochs: number;
}

const MNIST_TRAINING_EXAMPLES = 55_000;

/** Below this, a set's few batches an epoch call for smaller batches and more epochs. */
const SMALL_SET = 5_000;
const SMALL_SET_STEPS = 1_500;

/** Recommended settings and length. Only "best" takes its own by default, since its accuracy depends on them. */
export function presetPlan(preset: Preset, examples = MNIST_TRAINING_EXAMPLES): PresetPlan {
  if (examples < SMALL_SET && preset !== "best") return smallSetPlan(preset, examples);
  if (preset === "softmax") {
    return { settings: { optimizer: { name: "sgd", learningRate: 0.5 }, batchSize: 100 }, epochs: 20 };
  }
  const batchSize = 64;
  if (preset !== "best")
    return { settings: { optimizer: { name: "adam", learningRate: 0.001 }, batchSize }, epochs: 5 };

  const epochs = 5;
  const steps = epochs * Math.max(1, Math.floor(examples / batchSize));
  const schedule = { type: "cosine", steps, warmup: Math.floor(steps / 10) } as const;
  const optimizer = { name: "adamw", learningRate: 0.005, weightDecay: 0.05 } as const;
  return { settings: { optimizer, schedule, batchSize, shift: 1 }, epochs };
}

function smallSetPlan(preset: Preset, examples: number): PresetPlan {
  const batchSize = 32;
  const epochs = Math.ceil(SMALL_SET_STEPS / Math.max(1, Math.floor(examples / batchSize)));
  const learningRate = preset === "softmax" || preset === "lstm" ? 0.005 : 0.001;
  return { settings: { optimizer: { name: "adam", learningRate }, batchSize }, epochs: Math.min(epochs, 200) };
}
