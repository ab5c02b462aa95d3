// A checkpoint's graph, to draw. It is read by the inspector, so no engine is downloaded.
import type { Checkpoint, Task } from "../checkpoint/types";
import { inOwnWorker } from "./connection";
import type { Drawing } from "./generated";
import { readListing } from "./source";

/** The model's layers with the variables behind each, even if it cannot be trained. Rejects with `no-graph`. */
export async function drawModel(checkpoint: Checkpoint, { signal }: Task = {}): Promise<Drawing> {
  const source = await readListing(checkpoint, signal && { signal });
  return inOwnWorker((host) => host.draw(source), signal && { signal });
}
