// How a browser starts the viewer. `#platform` is this file, except in the command, which has its own for Node.
import wasmUrl from "../../generated/viewer/viewer_bg.wasm?url";
import type { Thread, WorkerKind } from "./protocol";
import { sweepScratch } from "./scratch";

export async function loadViewer(): Promise<BufferSource> {
  const response = await fetch(wasmUrl);
  if (!response.ok) throw new Error(`status ${response.status}`);
  void sweepScratch();
  return response.arrayBuffer();
}

/** The two kinds are two scripts, because a worker's Content-Security-Policy comes with its script. */
export function startWorker(kind: WorkerKind, onFailure: (cause: string) => void): Thread {
  const worker =
    kind === "links"
      ? new Worker(new URL("../links/worker/index.ts", import.meta.url), { type: "module" })
      : new Worker(new URL("./worker/index.ts", import.meta.url), { type: "module" });
  worker.addEventListener("error", (event) => {
    event.preventDefault();
    onFailure(event.message ?? "its worker did not start");
  });
  return worker;
}
