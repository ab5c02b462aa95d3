// Reads a range of a file that the browser has handed over.
import type { Failure } from "../../errors";
import { discarded } from "./garbage";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

const reader = new FileReaderSync();

function fills(out: Uint8Array, file: File, offset: number): boolean {
  try {
    const bytes = new Uint8Array(reader.readAsArrayBuffer(file.slice(offset, offset + out.length)));
    out.set(bytes);
    discarded(bytes.length);
    return bytes.length === out.length;
  } catch {
    return false;
  }
}

export function readFile(file: File, offset: number, out: Uint8Array): void {
  if (fills(out, file, offset)) return;
  const message = `${file.name} has been changed, moved or deleted since it was picked. Open it again.`;
  throw { code: "file-changed", message } satisfies Failure;
}
