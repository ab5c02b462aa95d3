// Checks each kind of GPU kernel against the CPU, and times both.
import { describeAdapter } from "./backend";
import { inOwnWorker } from "./connection";
import type { KernelMeasurement } from "./generated";
import type { TrainerOptions } from "./types";

export interface DeviceReport {
  browser: string;
  cores: number;
  adapter: string;
  kernels: KernelMeasurement[];
}

/** Rejects with `webgpu-unavailable` where there is no adapter. */
export async function measureDevice(
  options: Pick<TrainerOptions, "onProgress" | "signal"> = {},
): Promise<DeviceReport> {
  return {
    browser: navigator.userAgent,
    cores: navigator.hardwareConcurrency,
    adapter: await describeAdapter(),
    kernels: await inOwnWorker((host) => host.measureKernels(), options),
  };
}
