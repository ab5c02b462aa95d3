// Decides between WebGPU and the CPU, before either engine is downloaded.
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
  if (!adapter) return "This browser found no WebGPU adapter.";
  // burn-wgpu panics without this feature, even when nothing is being timed.
  if (!adapter.features.has("timestamp-query")) return "This WebGPU adapter lacks the feature timestamp-query.";
  return adapter;
}

export function webgpuUnavailable(why: string): WeightroomError {
  return new WeightroomError(
    "webgpu-unavailable",
    /\bCPU\b/.test(why) ? why : `${why} Choose the CPU backend instead.`,
  );
}

/** Rejects with `webgpu-unavailable` if WebGPU is asked for by name and there is no adapter to train on. */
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
  const { isFallbackAdapter, description, vendor, architecture } = adapter.info;
  if (isFallbackAdapter) {
    return wanted === "auto"
      ? { backend: "cpu", reason: "WebGPU has only a software adapter here, which is slower than the CPU." }
      : { backend: "webgpu", reason: "WebGPU was chosen. Its adapter here is a software one, slower than the CPU." };
  }
  const name = description || `${vendor} ${architecture}`.trim();
  return { backend: "webgpu", reason: `WebGPU has a hardware adapter here${name && ` (${name})`}.` };
}
