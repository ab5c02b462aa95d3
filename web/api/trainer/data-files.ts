// Reads the user's tables and arrays into memory once, so that a copy or a recovery of the run does not depend on their
// files. Pictures are too large for that: the page keeps their handles, and each worker reads them again.
import { open } from "../checkpoint";
import { WeightroomError } from "../errors";
import type { DataFiles, DataOptions, Question } from "./data-types";
import { bytesOf, isHidden, isPicture, type PathedFile, pathOf } from "./picture-files";

/** The worker holds the file, the parsed examples and their split at once, in 4 GiB. */
const MAX_BYTES = 2 ** 30;
/** A .npy, or a zip whose first member is one. */
const ARRAYS = /^(\x93NUMPY|PK.*\.npy)/s;
const TABLES_OR_ARRAYS = /(\.(csv|tsv|npz|npy|gz)|ubyte)$/i;

interface NamedArray {
  name: string;
  dtype: string;
  shape: number[];
  bytes?: Uint8Array;
  strings?: string[];
}

export type ReadFile = { name: string } & ({ bytes: Uint8Array } | { arrays: NamedArray[] });

type Sets<Item> = Record<"train" | "dev" | "test", Item[]>;

export type ReadData = { options: DataOptions } & (Sets<ReadFile> | { pictures: Sets<PathedFile> });

export type ReadQuestion = { rows: string[][] } | { files: ReadFile[] } | { pictures: PathedFile[] };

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

async function startOf(file: File): Promise<string> {
  return String.fromCharCode(...(await bytesOf(file.slice(0, 512), file.name)));
}

async function readFile(file: File): Promise<ReadFile> {
  const { name } = file;
  checkSize(name, file.size);
  if (ARRAYS.test(await startOf(file))) return { name, arrays: await readArrays(file) };
  return { name, bytes: await bytesOf(file, name) };
}

/** Whether the files are pictures or zips of them, with perhaps a list of credits or labels among them. */
async function arePictures(files: File[]): Promise<boolean> {
  const pictures = files.filter(({ name }) => isPicture(name));
  if (pictures.length > 0) return pictures.length > files.filter(({ name }) => TABLES_OR_ARRAYS.test(name)).length;
  const zips = files.filter(({ name }) => /\.zip$/i.test(name));
  return zips.length > 0 && !(await Promise.all(zips.map(startOf))).some((start) => ARRAYS.test(start));
}

/** Without the hidden files that come with a folder. */
function fileList(files: File[] | undefined, what: string): File[] {
  const list = Array.from(files ?? []);
  if (files instanceof Blob || !list.every((file) => file instanceof File)) {
    throw invalid(`${what} a list of File objects.`);
  }
  return list.filter((file) => !isHidden(pathOf(file)));
}

const withPaths = (files: File[]): PathedFile[] => files.map((file) => ({ path: pathOf(file), file }));
const readAll = (files: File[]): Promise<ReadFile[]> => Promise.all(files.map(readFile));

export async function readDataFiles(data: DataFiles): Promise<ReadData> {
  if (!data?.train) throw invalid('The data must be "mnist", or files as { train, dev, test }.');
  const { train: _train, dev: _dev, test: _test, ...options } = data;
  const listed = (files: File[] | undefined) => fileList(files, "train, dev and test must each be");
  const train = listed(data.train);
  const dev = listed(data.dev);
  const test = listed(data.test);
  if (await arePictures([...train, ...dev, ...test])) {
    return { pictures: { train: withPaths(train), dev: withPaths(dev), test: withPaths(test) }, options };
  }
  return { train: await readAll(train), dev: await readAll(dev), test: await readAll(test), options };
}

export async function readQuestion(question: Question): Promise<ReadQuestion> {
  const { rows, files } = { ...question } as { rows?: unknown; files?: File[] };
  if (Array.isArray(rows) && rows.length > 0 && rows.every(Array.isArray)) {
    return { rows: rows.map((row) => row.map((cell) => String(cell ?? ""))) };
  }
  const list = fileList(files, "files must be");
  if (list.length === 0) {
    throw new WeightroomError("invalid-argument", "Ask with { files } or { rows }, and give at least one.");
  }
  return (await arePictures(list)) ? { pictures: withPaths(list) } : { files: await readAll(list) };
}
