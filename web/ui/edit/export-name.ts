// The file name that the export dialog starts on.
import { type Checkpoint, type ExportFormat, safeFileName } from "../../api";

const EXTENSION = /\.(safetensors|pth?(\.tar)?|bin|keras|(weights\.)?h5|hdf5|json|np[yz]|gguf|onnx)\b/i;
const PYTORCH_EXTENSION = /\.(pth?\.tar|pth|bin|ckpt)$/;

/** PyTorch has no one extension, so a file that goes back to it keeps its own. */
export function usualFileName(checkpoint: Checkpoint, name: string, format: ExportFormat): string {
  const stem = safeFileName(name.replace(EXTENSION, "")).replace(/\s+/g, "-");
  const isBack = format === "pytorch" && checkpoint.format === "pytorch";
  const source = checkpoint.files[0]?.name ?? checkpoint.links[0]?.path;
  const extension = (isBack && source?.match(PYTORCH_EXTENSION)?.[0]) || "";
  return stem.endsWith(extension) ? stem : stem + extension;
}
