// Reads the user's data files into memory once, so that a copy or a recovery of the run does not depend on them.
import { open } from "../checkpoint";
import { WeightroomError } from "../errors";
import type { DataFiles, DataOptions } from "./data-types";

/** The worker holds the file, the parsed examples and their split at once, in 4 GiB. */
const MAX_BYTES = 2 ** 30;
/** A .npy, or a zip whose first member is one. */
const ARRAYS = /^(\x93NUMPY|PK.*\.npy)/s;

interface NamedArray {
  name: string;
  dtype: string;
  shape: number[];
  bytes?: Uint8Array;
  strings?: string[];
}

type ReadFile = { name: string } & ({ bytes: Uint8Array } | { arrays: NamedArray[] });

export interface ReadData {
  train: ReadFile[];
  dev: ReadFile[];
  test: ReadFile[];
  options: DataOptions;
}

function invalid(message: string): WeightroomError {
  return new WeightroomError("invalid-data", message);
}

function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_BYTES) throw invalid(`${name} holds over 1 GiB, too much for a tab. Train on a part of it.`);
}

async function readArrays(file: File): Promise<NamedArray[]> {
  const { checkpoints, problems } = await open([file]);
  const [checkpoint] = checkpoints;
  if (!checkpoint || problems.length) throw invalid(problems[0]?.message ?? `${file.name} holds no arrays.`);
  checkSize(file.name, checkpoint.summary.total.bytes);
  const arrays: NamedArray[] = [];
  for (const { name, dtype, shape } of checkpoint.variables) {
    const content =
      dtype === "string"
        ? { strings: (await checkpoint.readStrings(name)).map((bytes) => new TextDecoder().decode(bytes)) }
        : { bytes: await checkpoint.read(name) };
    arrays.push({ name, dtype, shape, ...content });
  }
  return arrays;
}

async function readFile(file: File): Promise<ReadFile> {
  const { name } = file;
  checkSize(name, file.size);
  const bytesOf = async (blob: Blob) => {
    const buffer = await blob.arrayBuffer().catch(() => {
      throw new WeightroomError("file-changed", `${name} has changed or gone since it was picked. Pick it again.`);
    });
    return new Uint8Array(buffer);
  };
  const start = String.fromCharCode(...(await bytesOf(file.slice(0, 512))));
  return ARRAYS.test(start) ? { name, arrays: await readArrays(file) } : { name, bytes: await bytesOf(file) };
}

function readList(files: File[] = []): Promise<ReadFile[]> {
  const list = Array.from(files);
  if (files instanceof Blob || !list.every((file) => file instanceof File)) {
    throw invalid("train, dev and test must each be a list of File objects.");
  }
  return Promise.all(list.map(readFile));
}

export async function readDataFiles(data: DataFiles): Promise<ReadData> {
  if (!data?.train) throw invalid('The data must be "mnist", or files as { train, dev, test }.');
  const { train, dev, test, ...options } = data;
  return { train: await readList(train), dev: await readList(dev), test: await readList(test), options };
}
