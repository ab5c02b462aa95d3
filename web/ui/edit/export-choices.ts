// What the export dialog offers for a checkpoint, and what it starts on. The command has the same defaults.
import type { Checkpoint, ExportFormat } from "../../api";

const FORMATS: { value: ExportFormat; label: string }[] = [
  { value: "safetensors", label: "safetensors" },
  { value: "tf-bundle", label: "TensorFlow" },
  { value: "pytorch", label: "PyTorch" },
  { value: "keras", label: "Keras" },
  { value: "tfjs", label: "TF.js" },
  { value: "onnx", label: "ONNX" },
  { value: "npz", label: "NumPy .npz" },
  { value: "npy", label: "NumPy .npy" },
  { value: "csv", label: "CSV" },
];

export const EXPORT_FORMATS = FORMATS.map(({ value }) => value);

/** By a checkpoint's `format`. */
const OWN_FORMATS: Record<string, ExportFormat> = {
  "tf-bundle": "tf-bundle",
  "tf-v1": "tf-bundle",
  pytorch: "pytorch",
  keras: "keras",
  hdf5: "keras",
  tfjs: "tfjs",
  onnx: "onnx",
  npz: "npz",
  npy: "npy",
};

/** These load by the keys that they gave, so those are kept in a merge too. */
const KEYED_FORMATS: ExportFormat[] = ["tf-bundle", "keras", "tfjs", "onnx"];

function isOffered(checkpoint: Checkpoint, format: ExportFormat): boolean {
  switch (format) {
    case "csv":
      return checkpoint.variables.length === 1;
    case "onnx":
      return checkpoint.describedBy.includes("onnx") || "weightroom.model" in checkpoint.metadata;
    case "keras":
    case "tfjs":
      return checkpoint.format === "merged" || OWN_FORMATS[checkpoint.format] === format;
    default:
      return true;
  }
}

export const formatsFor = (checkpoint: Checkpoint) => FORMATS.filter(({ value }) => isOffered(checkpoint, value));

/** People mostly want back what their own code reads. Few edits leave an ONNX graph what it needs. */
export function usualFormat(checkpoint: Checkpoint): ExportFormat {
  const own = OWN_FORMATS[checkpoint.format];
  const fits = own !== "onnx" || (checkpoint.edits.length === 0 && isOffered(checkpoint, own));
  return own && fits ? own : "safetensors";
}

/** Only the source's own framework has a use for its keys. */
export function wantsLabels(checkpoint: Checkpoint, format: ExportFormat): boolean {
  return checkpoint.format === "merged" ? !KEYED_FORMATS.includes(format) : OWN_FORMATS[checkpoint.format] !== format;
}
