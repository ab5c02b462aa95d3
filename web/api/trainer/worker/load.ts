// Downloads an engine and MNIST, with progress.
import inspectorWasm from "../../../generated/inspector/inspector_bg.wasm?url";
import testImages from "../../../generated/mnist/test-images.idx.bin?url";
import testLabels from "../../../generated/mnist/test-labels.idx.bin?url";
import trainImages from "../../../generated/mnist/train-images.idx.bin?url";
import trainLabels from "../../../generated/mnist/train-labels.idx.bin?url";
import cpuSites from "../../../generated/trainer-cpu/fusable";
import type * as Bindings from "../../../generated/trainer-cpu/trainer-cpu";
import cpuWasm from "../../../generated/trainer-cpu/trainer-cpu_bg.wasm?url";
import gpuSites from "../../../generated/trainer-gpu/fusable";
import gpuWasm from "../../../generated/trainer-gpu/trainer-gpu_bg.wasm?url";
import { WeightroomError } from "../../errors";
import type { Backend, LoadProgress } from "../types";
import { compileFused } from "./fusing";
import { notify } from "./notify";
import { doWithoutTimestampQuery } from "./timestamp-query";

export type Session = Bindings.Session;
export type Engine = Pick<typeof Bindings, "Data" | "Pictures" | "Request" | "Session"> & {
  memory: WebAssembly.Memory;
  module: WebAssembly.Module;
};

async function download(url: string, what: string, stage?: LoadProgress["stage"]): Promise<Uint8Array<ArrayBuffer>> {
  if (!url) {
    const remedy = "Reload the page when `npm start` says that it is ready.";
    throw new WeightroomError("download-failed", `${what} is still being built. ${remedy}`);
  }
  try {
    const response = await fetch(url);
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    // The length of a compressed response says nothing about how many bytes will come out of it.
    const total = response.headers.has("Content-Encoding") ? 0 : Number(response.headers.get("Content-Length"));
    let received = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        received += chunk.length;
        if (stage && total) notify({ notice: "loading", progress: { stage, fraction: Math.min(1, received / total) } });
        controller.enqueue(chunk);
      },
    });
    return new Uint8Array(await new Response(response.body.pipeThrough(counter)).arrayBuffer());
  } catch (error) {
    const cause = error instanceof Error ? error.message : error;
    throw new WeightroomError(
      "download-failed",
      `${what} could not be downloaded (${cause}). Check the connection and try again, or reload the page.`,
    );
  }
}

export async function loadEngine(backend: Backend): Promise<Engine> {
  notify({ notice: "loading", progress: { stage: "engine" } });
  const wasm = await download(backend === "cpu" ? cpuWasm : gpuWasm, "The training engine", "engine");
  const bindings =
    backend === "cpu"
      ? await import("../../../generated/trainer-cpu/trainer-cpu")
      : await import("../../../generated/trainer-gpu/trainer-gpu");
  if (backend === "webgpu") doWithoutTimestampQuery();
  const module = await compileFused(wasm, backend === "cpu" ? cpuSites : gpuSites);
  const { memory } = await bindings.default({ module_or_path: module });
  bindings.onFatal((message: string) => notify({ notice: "fatal", message }));
  const { Data, Pictures, Request, Session } = bindings;
  return { Data, Pictures, Request, Session, memory, module };
}

export async function loadKernelMeasurer() {
  await loadEngine("webgpu");
  return (await import("../../../generated/trainer-gpu/trainer-gpu")).measureKernels;
}

export async function loadInspector() {
  const wasm = await download(inspectorWasm, "The model reader");
  const bindings = await import("../../../generated/inspector/inspector");
  await bindings.default({ module_or_path: wasm });
  return bindings;
}

export async function loadMnist({ Data }: Engine): Promise<Bindings.Data> {
  const files = await Promise.all([
    download(trainImages, "MNIST", "data"),
    download(trainLabels, "MNIST"),
    download(testImages, "MNIST"),
    download(testLabels, "MNIST"),
  ]);
  return Data.mnist(...files);
}
