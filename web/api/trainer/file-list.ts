// The files that data was read from, as a run records them, so that resuming can name the one that is missing or differs.
import CRC32 from "crc-32";
import type { ReadData, ReadFile } from "./data-files";
import type { PathedFile } from "./picture-files";

const SETS = [
  ["train", "training"],
  ["dev", "dev"],
  ["test", "test"],
] as const;

/** As `DataFile` in crate/run. */
interface DataFile {
  set: string;
  name: string;
  checksum: number;
}

function ofFile(set: string, file: ReadFile): DataFile {
  const parts = "bytes" in file ? [file] : file.arrays;
  const checksum = parts.reduce((sum, { bytes }) => (bytes ? CRC32.buf(bytes, sum) : sum), 0);
  return { set, name: file.name, checksum: checksum >>> 0 };
}

/** Pictures are too many to list, and too large to read once more, so their sizes stand for them. */
function ofPictures(set: string, pictures: PathedFile[]): DataFile[] {
  if (pictures.length === 0) return [];
  const [root = "", ...others] = new Set(pictures.map(({ path }) => path.split("/")[0]));
  const checksum = pictures.reduce((sum, { file }) => (sum + file.size) >>> 0, 0);
  return [{ set, name: others.length > 0 ? `${root} and ${others.length} more` : root, checksum }];
}

export function listFiles(data: ReadData): DataFile[] {
  return SETS.flatMap(([key, set]) =>
    "pictures" in data ? ofPictures(set, data.pictures[key]) : data[key].map((file) => ofFile(set, file)),
  );
}
