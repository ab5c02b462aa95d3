// Decides between WebGPU and the CPU.
import { WeightroomError } from "../errors";
import type { Backend } from "./types";

export interface BackendChoice {
  backend: Backend;
  /** Why, as a sentence. */
  reason: string;
}

/** The adapter, or why there is none to train on. */
async function findAdapter(): Promise<GPUAdapter | string> {
  if (!navigator.gpu) return "This browser does not offer WebGPU on this page.";
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" }).catch(() => null);
  return adapter ?? "This browser found no WebGPU adapter.";
}

function nameOf({ description, vendor, architecture }: GPUAdapterInfo): string {
  return description || `${vendor} ${architecture}`.trim();
}

export async function describeAdapter(): Promise<string> {
  const adapter = await findAdapter();
  if (typeof adapter === "string") throw webgpuUnavailable(adapter);
  const name = nameOf(adapter.info) || "an unnamed adapter";
  return adapter.info.isFallbackAdapter ? `${name} (software)` : name;
}

export function webgpuUnavailable(why: string): WeightroomError {
  return new WeightroomError(
    "webgpu-unavailable",
    /\bCPU\b/.test(why) ? why : `${why} Choose the CPU backend instead.`,
  );
}

/**
 * What can be said before any engine is downloaded. Rejects with `webgpu-unavailable` if WebGPU is asked for by name and
 * there is no adapter to train on.
 */
export async function chooseBackend(wanted: "auto" | Backend = "auto"): Promise<BackendChoice> {
  if (wanted === "cpu") return { backend: "cpu", reason: "The CPU was chosen." };
  if (wanted !== "auto" && wanted !== "webgpu") {
    throw new WeightroomError("invalid-setting", `There is no backend "${wanted}". Use "auto", "webgpu" or "cpu".`);
  }
  const adapter = await findAdapter();
  if (typeof adapter === "string") {
    if (wanted === "webgpu") throw webgpuUnavailable(adapter);
    return { backend: "cpu", reason: adapter };
  }
  if (adapter.info.isFallbackAdapter) {
    return wanted === "auto"
      ? { backend: "cpu", reason: "WebGPU has only a software adapter here, which is slower than the CPU." }
      : { backend: "webgpu", reason: "WebGPU was chosen. Its adapter here is a software one, slower than the CPU." };
  }
  const name = nameOf(adapter.info);
  const trial = wanted === "auto" ? " It is used if it trains the model faster than the CPU." : "";
  return { backend: "webgpu", reason: `WebGPU has a hardware adapter here${name && ` (${name})`}.${trial}` };
}

/** Launching a step's kernels takes about this long, however little they have to do. */
const QUICKEST_GPU_STEP_MS = 1;

const inWords = (milliseconds: number) => `${Number(milliseconds.toPrecision(2)).toLocaleString("en")} ms`;

/** What `auto` makes of the milliseconds that a step takes. The GPU is timed only if it could win. */
export async function fasterBackend(onCpu: number, timeGpu: () => Promise<number>): Promise<BackendChoice> {
  if (onCpu <= QUICKEST_GPU_STEP_MS) {
    return {
      backend: "cpu",
      reason: `A step takes ${inWords(onCpu)} on the CPU, which is too little for a GPU to gain.`,
    };
  }
  const onGpu = await timeGpu();
  return {
    backend: onGpu < onCpu ? "webgpu" : "cpu",
    reason: `A step was timed at ${inWords(onGpu)} on WebGPU and ${inWords(onCpu)} on the CPU.`,
  };
}
