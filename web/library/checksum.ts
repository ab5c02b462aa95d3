// The CRC-32 of a stored file, as zip and gzip compute it.
import CRC32 from "crc-32";
import type { Task } from "../api/checkpoint/types";
import { discarded } from "../api/checkpoint/worker/garbage";
import { WeightroomError } from "../api/errors";

/** Small enough that the page stays responsive between reads. */
const CHUNK_BYTES = 8 << 20;

export function stopIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new WeightroomError("cancelled", "Cancelled.");
}

/** Resolves with undefined if the browser cannot read the blob. */
export async function crc32Of(blob: Blob, { signal, onProgress }: Task = {}): Promise<number | undefined> {
  let crc = 0;
  for (let start = 0; start < blob.size; start += CHUNK_BYTES) {
    stopIfCancelled(signal);
    const chunk = blob.slice(start, start + CHUNK_BYTES);
    const bytes = await chunk.arrayBuffer().catch(() => undefined);
    if (bytes?.byteLength !== chunk.size) return undefined;
    crc = CRC32.buf(new Uint8Array(bytes), crc);
    discarded(chunk.size);
    onProgress?.(start + chunk.size, blob.size);
  }
  return crc >>> 0;
}
