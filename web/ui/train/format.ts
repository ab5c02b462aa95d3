// Figures that only training has.
import type { Backend, RunSummary } from "../../api";
import { formatNumber, formatPercent } from "../kit/format";

export const BACKEND_NAMES: Record<Backend, string> = { webgpu: "WebGPU", cpu: "CPU" };

export function formatDuration(seconds: number): string {
  if (!Number.isFinite(seconds)) return "–";
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const formatR2 = (r2: number | undefined): string => (Number.isFinite(r2) ? (r2 ?? 0).toFixed(3) : "–");

/** A model of numbers has no accuracy. */
export function describeDevScore({ devAccuracy, devLoss }: Partial<RunSummary> = {}): string | undefined {
  if (devAccuracy !== undefined && Number.isFinite(devAccuracy)) return `dev ${formatPercent(devAccuracy)}`;
  return devLoss === undefined ? undefined : `dev loss ${formatNumber(devLoss, 3)}`;
}
