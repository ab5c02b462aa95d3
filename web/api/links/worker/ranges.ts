// Reads ranges of links while the wasm module waits, and keeps the latest of them.
import type { Link } from "../../checkpoint/types";
import { type Answer, changed, delayAfter, isOtherVersion, noRanges, rangeOf } from "./answers";

const KEPT_BYTES = 48 << 20;
const MOST_KEPT = 2000;
const PATIENCE_MS = 30_000;
/** 50 kB a second. A slower answer counts as a dropped connection. */
const SLOWEST_BYTES_PER_MS = 50;

/** Waits for the answer. Gives nothing if the connection fails. */
export type Request = (url: string, headers: Record<string, string>, timeLimitMs: number) => Received | undefined;
export type Received = NonNullable<Answer> & { body: Uint8Array };

interface Kept {
  file: string;
  offset: number;
  bytes: Uint8Array;
}

/** A range of this plain form needs no CORS preflight. */
export const rangeHeader = (offset: number, length: number) => ({ Range: `bytes=${offset}-${offset + length - 1}` });
export const timeLimitMs = (bytes: number): number => PATIENCE_MS + Math.ceil(bytes / SLOWEST_BYTES_PER_MS);

const keyOf = ({ url, size, version }: Link) => `${size} ${version} ${url}`;

/** Unlike `SharedArrayBuffer`, shared wasm memory is there on a page that is not isolated. */
function sleep(milliseconds: number): void {
  const { buffer } = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  Atomics.wait(new Int32Array(buffer), 0, 0, milliseconds);
}

export class Ranges {
  readonly #request: Request;
  /** The least recently used first. */
  #kept: Kept[] = [];
  #keptBytes = 0;

  constructor(request: Request) {
    this.#request = request;
  }

  /** Whether it is of use to fetch this range ahead of its read. */
  wants(link: Link, offset: number, length: number): boolean {
    return link.version !== undefined && !this.#find(link, offset, length);
  }

  read(link: Link, offset: number, out: Uint8Array): void {
    const known = link.content?.subarray(offset, offset + out.length) ?? this.#find(link, offset, out.length);
    out.set(known ?? this.#fetch(link, offset, out.length));
  }

  /** Gives the range that was asked for, or nothing if the answer does not hold it. Throws if the file has changed. */
  take(link: Link, offset: number, length: number, answer: NonNullable<Answer>, body: Uint8Array) {
    if (answer.status === 416) throw changed(link);
    if (answer.status !== 200 && answer.status !== 206) return undefined;
    const range = answer.status === 200 ? { start: 0, size: body.length } : rangeOf(answer.headers);
    if (isOtherVersion(link, answer.headers) || (range && range.size !== link.size)) throw changed(link);
    const start = range?.start ?? offset;
    // Without `Content-Range`, only the length shows that these are the bytes that were asked for.
    if (start > offset || (!range && body.length > length)) throw noRanges(link);
    const bytes = body.subarray(offset - start, offset - start + length);
    if (bytes.length < length) return undefined;
    // Where there is no version, only reading again can show a change.
    if (link.version !== undefined) this.#keep({ file: keyOf(link), offset: start, bytes: body });
    return bytes;
  }

  #fetch(link: Link, offset: number, length: number): Uint8Array {
    for (let tries = 1; ; tries++) {
      const received = this.#request(link.url, rangeHeader(offset, length), timeLimitMs(length));
      const bytes = received && this.take(link, offset, length, received, received.body);
      if (bytes) return bytes;
      const isCutShort = received?.status === 200 || received?.status === 206;
      sleep(delayAfter(link, isCutShort ? undefined : received, tries, true));
    }
  }

  #find(link: Link, offset: number, length: number): Uint8Array | undefined {
    const file = keyOf(link);
    const holds = (kept: Kept) => kept.offset <= offset && offset + length <= kept.offset + kept.bytes.length;
    const kept = this.#kept.findLast((kept) => kept.file === file && holds(kept));
    if (!kept) return undefined;
    this.#kept = [...this.#kept.filter((other) => other !== kept), kept];
    return kept.bytes.subarray(offset - kept.offset, offset - kept.offset + length);
  }

  #keep(kept: Kept): void {
    this.#kept.push(kept);
    this.#keptBytes += kept.bytes.length;
    while (this.#keptBytes > KEPT_BYTES || this.#kept.length > MOST_KEPT) {
      this.#keptBytes -= this.#kept.shift()?.bytes.length ?? 0;
    }
  }
}
