// Edits live only in this tab until they are exported or saved, so leaving the page asks first.
import type { Checkpoint } from "../../api";
import type { OpenCheckpoint } from "./open-checkpoint";

const kept = new WeakSet<Checkpoint>();

/** Call it once the checkpoint is in a download or in the library. */
export function markKept(checkpoint: Checkpoint): void {
  kept.add(checkpoint);
}

export function hasUnsavedEdits(card: OpenCheckpoint): boolean {
  const checkpoint = card.checkpoint.value;
  return checkpoint.edits.length > 0 && !kept.has(checkpoint);
}
