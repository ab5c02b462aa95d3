// Lists the pictures in folders and zips, and decodes them with the browser's own decoder. It runs in the worker.
import { BlobReader, type FileEntry, Uint8ArrayWriter, ZipReader } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { WeightroomError } from "../errors";
import { bytesOf, isHidden, isPicture, type PathedFile } from "./picture-files";

const MAX_FILE_BYTES = 256 << 20;
/** Pictures that the browser decodes on its own threads while the worker resizes one. A photo takes 50 MB. */
const AHEAD = 2;

export interface PictureFile {
  path: string;
  size: number;
  read(): Promise<Uint8Array<ArrayBuffer>>;
}

export interface Pixels {
  /** The file that they came from. */
  bytes: Uint8Array;
  rgba: Uint8Array;
  width: number;
  height: number;
}

export type Decoded = { path: string } & (Pixels | { reason: string });

/** Gives the width and height at which to draw a picture. */
export type WorkingSize = (width: number, height: number) => ArrayLike<number>;

/** One picture cannot be used, for this reason. */
class Unreadable extends Error {}

function zipMember(folder: string, entry: FileEntry): PictureFile {
  const read = () =>
    entry.getData(new Uint8ArrayWriter(), { checkSignature: true }).catch((error: Error) => {
      throw new Unreadable(entry.encrypted ? "It needs a password." : `It cannot be unpacked (${error.message}).`);
    });
  const inner = entry.filename.replaceAll("\\", "/");
  return { path: inner.startsWith(`${folder}/`) ? inner : `${folder}/${inner}`, size: entry.uncompressedSize, read };
}

/** As if the zip were a folder of its name. */
async function zipMembers({ path, file }: PathedFile): Promise<PictureFile[]> {
  await bytesOf(file.slice(0, 1), path);
  const entries = await new ZipReader(new BlobReader(file), { useWebWorkers: false }).getEntries().catch(() => {
    throw new WeightroomError("invalid-data", `${path} is damaged, or is not a zip file. Download or copy it again.`);
  });
  const folder = path.replace(/\.zip$/i, "");
  const members = entries.flatMap((entry) => (entry.directory ? [] : [zipMember(folder, entry)]));
  if (members.some((member) => isPicture(member.path))) return members.filter((member) => !isHidden(member.path));
  throw new WeightroomError(
    "invalid-data",
    `${path} is a zip file with no pictures in it. Unpack it, and give the tables or arrays that it holds.`,
  );
}

/** `strays` counts the other files. A zip is opened unless it lies among pictures, as their download often does. */
export async function listPictures(files: PathedFile[]): Promise<{ pictures: PictureFile[]; strays: number }> {
  const opensZips = !files.some(({ path }) => isPicture(path));
  const members = async ({ path, file }: PathedFile): Promise<PictureFile[]> =>
    opensZips && /\.zip$/i.test(path)
      ? zipMembers({ path, file })
      : [{ path, size: file.size, read: () => bytesOf(file, path) }];
  const all = (await Promise.all(files.map(members))).flat();
  const pictures = all.filter(({ path }) => isPicture(path));
  return { pictures, strays: all.length - pictures.length };
}

async function open(picture: PictureFile): Promise<{ bytes: Uint8Array; bitmap: ImageBitmap }> {
  if (picture.size > MAX_FILE_BYTES) throw new Unreadable("It is over 256 MiB.");
  const bytes = await picture.read();
  if (bytes.length === 0) throw new Unreadable("It is empty.");
  // Models are trained on the stored values, whatever colour profile a file has.
  const options = { imageOrientation: "from-image", colorSpaceConversion: "none" } as const;
  const bitmap = await createImageBitmap(new Blob([bytes]), options).catch(() => {
    throw new Unreadable("It is damaged, or of a kind that this browser cannot decode.");
  });
  return { bytes, bitmap };
}

function draw(bitmap: ImageBitmap, workingSize: WorkingSize): Omit<Pixels, "bytes"> {
  const [width = bitmap.width, height = bitmap.height] = Array.from(workingSize(bitmap.width, bitmap.height));
  try {
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    if (!context) throw new Error("no canvas");
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, 0, 0, width, height);
    return { rgba: new Uint8Array(context.getImageData(0, 0, width, height).data.buffer), width, height };
  } catch {
    throw new Unreadable("It is too large for this browser to draw.");
  }
}

async function decode(picture: PictureFile, workingSize: WorkingSize): Promise<Decoded> {
  const { path } = picture;
  let opened: Awaited<ReturnType<typeof open>> | undefined;
  try {
    opened = await open(picture);
    return { path, bytes: opened.bytes, ...draw(opened.bitmap, workingSize) };
  } catch (error) {
    if (error instanceof Unreadable) return { path, reason: error.message };
    throw error;
  } finally {
    opened?.bitmap.close();
  }
}

/** Each picture in turn, upright. When it ends, no decoding is still going on. */
export async function* decodeAll(pictures: PictureFile[], workingSize: WorkingSize): AsyncGenerator<Decoded> {
  const started: Promise<Decoded>[] = [];
  try {
    for (const picture of pictures) {
      const decoding = decode(picture, workingSize);
      // A failure is thrown in its turn. Until then it must not count as unhandled, which ends the worker.
      decoding.catch(() => {});
      started.push(decoding);
      if (started.length > AHEAD) yield* started.splice(0, 1);
    }
    while (started.length > 0) yield* started.splice(0, 1);
  } finally {
    await Promise.allSettled(started);
  }
}
