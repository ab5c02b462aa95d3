// Which files are pictures, and their paths. Both the page and the worker use this.
import { WeightroomError } from "../errors";

/** A browser may not decode the last few, which are then listed as unreadable instead of being passed over. */
const PICTURE = /\.(jpe?g|jfif|png|webp|gif|bmp|avif|heic|heif|tiff?|jxl|ppm|pgm)$/i;
/** What operating systems and notebooks leave in folders. */
const HIDDEN =
  /(^|\/)(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini)$|\/\.[^./][^/]*\/|(^|\/)(__MACOSX|\.ipynb_checkpoints)\//;

/** The path is apart from the file because not every browser sends `webkitRelativePath` to a worker. */
export interface PathedFile {
  path: string;
  file: File;
}

export const pathOf = (file: File): string => file.webkitRelativePath || file.name;
export const isPicture = (path: string): boolean => PICTURE.test(path);
export const isHidden = (path: string): boolean => HIDDEN.test(path);

export async function bytesOf(blob: Blob, name: string): Promise<Uint8Array<ArrayBuffer>> {
  const buffer = await blob.arrayBuffer().catch(() => {
    throw new WeightroomError("file-changed", `${name} has changed or gone since it was picked. Pick it again.`);
  });
  return new Uint8Array(buffer);
}
