// Chromium frees what FileReaderSync has read only in a full collection, and a worker that never yields gets few: a scan
// piles up hundreds of megabytes, or the whole file if its buffers are detached. A large allocation brings a collection
// forward, and costs no memory as long as it is untouched. Delete this once `npm run bench -- viewer` does without it.

const EVERY = 8 << 20;
const BALLAST = 64 << 20;

let waiting = 0;

export function discarded(bytes: number): void {
  waiting += bytes;
  if (waiting < EVERY) return;
  waiting = 0;
  try {
    // The call keeps a minifier from removing the allocation.
    new ArrayBuffer(BALLAST).slice(0, 0);
  } catch {
    // A failed allocation has collected already.
  }
}
