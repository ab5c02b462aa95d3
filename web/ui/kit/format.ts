// Numbers, sizes and times as the page writes them.
const UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];
const grouped = new Intl.NumberFormat("en");

export const formatCount = (count: number): string => grouped.format(count);

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  let unit = 0;
  while (bytes / 1000 ** unit >= 999.5 && unit < UNITS.length - 1) unit++;
  return `${Number((bytes / 1000 ** unit).toPrecision(3))} ${UNITS[unit]}`;
}

/** To that many significant digits, with an exponent only where plain digits would be hard to read. */
export function formatNumber(value: number | null | undefined, digits = 4): string {
  if (value === null || value === undefined) return "–";
  if (!Number.isFinite(value) || (Number.isInteger(value) && Math.abs(value) < 1e9)) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e6 ? rounded.toExponential() : String(rounded);
}

export const formatPercent = (fraction: number, decimals = 1): string => `${(fraction * 100).toFixed(decimals)}%`;

export const formatShape = (shape: readonly number[]): string => (shape.length ? shape.join("×") : "scalar");

/** The time if it is today, else the date too. */
export function formatWhen(milliseconds: number): string {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

const FORMAT_NAMES: Record<string, string> = {
  "tf-bundle": "TensorFlow",
  "tf-v1": "TensorFlow V1",
  pytorch: "PyTorch",
  keras: "Keras",
  hdf5: "HDF5",
  tfjs: "TensorFlow.js",
  gguf: "GGUF",
  onnx: "ONNX",
  tflite: "TensorFlow Lite",
  "tf-graph": "TensorFlow graph",
  pickle: "Pickle",
  flax: "Flax",
  npy: "NumPy .npy",
  npz: "NumPy .npz",
};

/** A checkpoint's `format`, as its makers spell it. */
export const formatName = (format: string): string => FORMAT_NAMES[format] ?? format;
