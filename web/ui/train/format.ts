// Figures that only training has.
import type { Backend } from "../../api";

export const BACKEND_NAMES: Record<Backend, string> = { webgpu: "WebGPU", cpu: "CPU" };

export function formatDuration(seconds: number): string {
  if (!Number.isFinite(seconds)) return "–";
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
