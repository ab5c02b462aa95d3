// How Node starts the viewer. In the command, this takes the place of web/api/checkpoint/platform.ts.
import { readFile } from "node:fs/promises";
import { Worker } from "node:worker_threads";
import type { Thread, WorkerKind } from "../web/api/checkpoint/protocol";
import { endpointOf } from "./endpoint";

/** Put in by the build: the site's wasm, from the command's folder. */
declare const VIEWER_PATH: string;

const built = (path: string) => new URL(path, import.meta.url);

export function loadViewer(): Promise<BufferSource> {
  return readFile(built(VIEWER_PATH));
}

export function startWorker(_kind: WorkerKind, onFailure: (cause: string) => void): Thread {
  const worker = new Worker(built("./worker.mjs"));
  worker.on("error", ({ message }) => onFailure(message));
  return { ...endpointOf(worker), terminate: () => void worker.terminate() };
}
