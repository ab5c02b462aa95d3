// Which checkpoints came from files or links that the user named, and so can be named on a command line too.
import type { Checkpoint, Recipe } from "../../api";

export interface Origin {
  /** As opened. */
  checkpoint: Checkpoint;
  /** All that were opened with it, itself included. */
  batch: Checkpoint[];
}

const origins = new WeakMap<Recipe, Origin>();

export function recordOrigins(batch: Checkpoint[]): void {
  for (const checkpoint of batch) origins.set(checkpoint.recipe, { checkpoint, batch });
}

/** Nothing for a checkpoint from the library or the trainer. */
export const originOf = (recipe: Recipe): Origin | undefined => origins.get(recipe);
