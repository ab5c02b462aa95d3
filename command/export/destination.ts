// Where an export goes. Its files take their places only once all of them are whole.
import { lstatSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from "node:fs";
import { constants } from "node:os";
import { basename, dirname, join } from "node:path";
import type { ExportFormat, ExportPlan } from "../../web/api/checkpoint/types";
import { WeightroomError } from "../../web/api/errors";
import { someOf } from "../inputs";
import { Misuse } from "../usage";

const FORMATS_BY_EXTENSION: [RegExp, ExportFormat][] = [
  [/\.safetensors$/i, "safetensors"],
  [/\.(pth?|pth?\.tar|bin)$/i, "pytorch"],
  [/\.index$/i, "tf-bundle"],
  [/\.(keras|h5|hdf5)$/i, "keras"],
  [/\.json$/i, "tfjs"],
  [/\.onnx$/i, "onnx"],
  [/\.npz$/i, "npz"],
  [/\.npy$/i, "npy"],
  [/\.csv$/i, "csv"],
];
/** These would pass for a format that is read but not written. */
const NOT_WRITTEN = /\.(gguf|tflite|pb|pkl|joblib|msgpack|pdparams|bpk|mpk|pt2)$/i;
const STOPPING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface Destination {
  folder: string;
  /** Absent if OUT is a folder. */
  fileName?: string;
}

export function destinationOf(out: string): Destination {
  if (out === "" || out === "-") throw new Misuse("-o takes the name of a file or a folder.");
  if (/[/\\]$/.test(out) || statSync(out, { throwIfNoEntry: false })?.isDirectory()) return { folder: out };
  return { folder: dirname(out), fileName: basename(out) };
}

export function formatByExtension({ fileName = "" }: Destination): ExportFormat | undefined {
  const extension = fileName.match(NOT_WRITTEN)?.[0];
  if (extension) throw new Misuse(`${extension} files can be read, but not written. Choose a format with --format.`);
  return FORMATS_BY_EXTENSION.find(([pattern]) => pattern.test(fileName))?.[1];
}

/** The path for each file of the plan. A single file gets exactly the name that was asked for. */
export function pathsFor({ folder, fileName }: Destination, format: ExportFormat, { files }: ExportPlan): string[] {
  const [first] = files;
  if (fileName === undefined || !first) return files.map(({ name }) => join(folder, name));
  if (files.length > 1 && format === "npy") {
    throw new Misuse('npy gives a file for each variable. Give -o a folder that ends in "/", or use npz.');
  }
  if (files.length > 1) return files.map(({ name }) => join(folder, name));
  // Keras goes by the extension, and only one kind of file fits the names.
  const extension = format === "keras" ? first.name.match(/\.(keras|weights\.h5|h5)$/)?.[0] : undefined;
  if (extension && !fileName.replace(/\.hdf5$/, ".h5").endsWith(extension)) {
    throw new Misuse(`Keras loads these variables only from a file whose name ends in ${extension}. Change -o.`);
  }
  return [join(folder, fileName)];
}

export function refuseToReplace(paths: string[], isForced: boolean): void {
  const existing = paths.flatMap((path) => {
    const facts = lstatSync(path, { throwIfNoEntry: false });
    return facts ? { path, isFile: facts.isFile() || facts.isSymbolicLink() } : [];
  });
  const other = existing.find(({ isFile }) => !isFile);
  if (other) throw new WeightroomError("file-exists", `${other.path} exists, and is not a file. Choose another name.`);
  if (existing.length === 0 || isForced) return;
  const names = someOf(existing.map(({ path }) => path));
  throw new WeightroomError("file-exists", `This would replace ${names}. Choose another name, or give --force.`);
}

/** `write` is given a temporary folder, and resolves with the names that it has written there: one for each path. */
export async function writeAndRename(
  { folder }: Destination,
  paths: string[],
  isForced: boolean,
  write: (temporary: string) => Promise<string[]>,
): Promise<void> {
  mkdirSync(folder, { recursive: true });
  // In the same folder, since a rename cannot cross file systems.
  const temporary = mkdtempSync(join(folder, ".weightroom-"));
  const removeTemporary = () => rmSync(temporary, { recursive: true, force: true });
  process.once("exit", removeTemporary);
  for (const signal of STOPPING_SIGNALS) process.once(signal, () => process.exit(128 + constants.signals[signal]));
  const names = await write(temporary);
  // Another program may have made one of them meanwhile.
  refuseToReplace(paths, isForced);
  for (const [at, name] of names.entries()) renameSync(join(temporary, name), paths[at] as string);
  removeTemporary();
}
