// The first request for a file: is it there, how large is it, and does its server send ranges?
import type { Link } from "../../checkpoint/types";
import { type Failure, toFailure } from "../../errors";
import type { Located, Wanted } from "../protocol";
import {
  type Answer,
  changed,
  delayAfter,
  hostOf,
  isOtherVersion,
  nameOf,
  noRanges,
  rangeOf,
  versionOf,
} from "./answers";
import { type Ranges, rangeHeader, timeLimitMs } from "./ranges";

/** What the readers ask of every file, in `Files::read_file` and `Files::fingerprint`. */
const HEAD_BYTES = 64 << 10;
const TAIL_BYTES = 8 << 10;
/** A file up to this size is taken whole from a server that has no ranges. */
const LARGEST_WHOLE = 16 << 20;
const AT_ONCE = 6;
const MOST_READ_AHEAD = 500;

const get = (url: string, init: RequestInit, mostBytes: number) =>
  fetch(url, {
    ...init,
    credentials: "omit",
    referrerPolicy: "no-referrer",
    signal: AbortSignal.timeout(timeLimitMs(mostBytes)),
  });

/** Nothing if the body is longer than `most`, and then no more of it is fetched. */
async function bodyOf(response: Response, most: number): Promise<Blob | undefined> {
  const reader = response.body?.getReader();
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let isTooLong = Number(response.headers.get("Content-Length")) > most;
  let size = 0;
  while (reader && !isTooLong) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    size += value.length;
    isTooLong = size > most;
  }
  if (isTooLong) await reader?.cancel();
  return isTooLong ? undefined : new Blob(chunks);
}

async function fetchPatiently(wanted: Wanted, init: RequestInit): Promise<{ response: Response; body?: Blob }> {
  let hasAnswered = "size" in wanted;
  for (let tries = 1; ; tries++) {
    let answer: Answer;
    try {
      // What the browser has stored may be of an earlier version, and this replaces it.
      const response = await get(wanted.url, { cache: "reload", ...init }, LARGEST_WHOLE);
      hasAnswered = true;
      const body = await bodyOf(response, response.ok ? LARGEST_WHOLE : 0);
      if (response.ok || response.status === 416) return { response, body };
      answer = response;
    } catch {
      answer = undefined;
    }
    const delay = delayAfter(wanted, answer, tries, hasAnswered);
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

function refuseOddAddress({ url }: Wanted): void {
  const { protocol, username, password } = new URL(url);
  let message: string | undefined;
  if (username || password) message = "A link must not hold a name or a password. Download the file and open that.";
  if (!/^https?:$/.test(protocol)) message = `A link must start with https:// or http://, not ${protocol}`;
  if (message) throw { code: "invalid-argument", message } satisfies Failure;
}

/** For a server that hides `Content-Range` from other sites. */
async function sizeByHead(wanted: Wanted): Promise<number> {
  const { response } = await fetchPatiently(wanted, { method: "HEAD" });
  const length = response.headers.get("Content-Length");
  if (length === null) throw noRanges(wanted);
  return Number(length);
}

export async function locateOnServer(wanted: Wanted, ranges: Ranges): Promise<Link> {
  refuseOddAddress(wanted);
  const { response, body } = await fetchPatiently(wanted, { headers: rangeHeader(0, HEAD_BYTES) });
  // An empty file has no range to give.
  if (response.status === 416) return { ...wanted, size: 0 };
  if (!body) throw noRanges(wanted);
  const content = new Uint8Array(await body.arrayBuffer());
  if (response.status !== 206) return { ...wanted, size: content.length, content };
  const size = rangeOf(response.headers)?.size ?? (body.size < HEAD_BYTES ? body.size : await sizeByHead(wanted));
  const link = { ...wanted, size, version: versionOf(response.headers) };
  ranges.take(link, 0, Math.min(size, HEAD_BYTES), response, content);
  return link;
}

/** In order, a few at a time. */
async function mapAtOnce<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  const remaining = items.entries();
  const takeTurns = async () => {
    for (const [at, item] of remaining) results[at] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, takeTurns));
  return results;
}

export function locateAll(all: Wanted[], locate: (wanted: Wanted) => Promise<Link>): Promise<Located[]> {
  return mapAtOnce(all, (wanted) =>
    locate(wanted).then(
      (link): Located => ({ link }),
      (thrown): Located => ({ failure: toFailure(thrown) }),
    ),
  );
}

/** Fetches both ends of each file side by side, which opening would otherwise wait for one by one. */
export async function readAhead(links: Link[], ranges: Ranges): Promise<void> {
  const ends = links.slice(0, MOST_READ_AHEAD).flatMap((link) => {
    const head = { link, offset: 0, length: Math.min(link.size, HEAD_BYTES) };
    return link.size > HEAD_BYTES ? [head, { link, offset: link.size - TAIL_BYTES, length: TAIL_BYTES }] : [head];
  });
  await mapAtOnce(ends, async ({ link, offset, length }) => {
    if (length === 0 || !ranges.wants(link, offset, length)) return;
    try {
      const response = await get(link.url, { headers: rangeHeader(offset, length) }, length);
      const body = await bodyOf(response, length);
      if (body) ranges.take(link, offset, length, response, new Uint8Array(await body.arrayBuffer()));
    } catch {
      // The read itself will try again, and say why it fails.
    }
  });
}

/**
 * Rejects if a file is no longer the one that was opened. The ranges themselves cannot show that: some were kept, and a
 * browser's cache can give new bytes under the old headers, which a request that waits cannot be told to go around.
 */
export async function confirmUnchanged(links: Link[]): Promise<void> {
  const versioned = links.filter(({ version }) => version !== undefined);
  await mapAtOnce(versioned, async (link) => {
    const { response } = await fetchPatiently(link, { cache: "no-store", headers: rangeHeader(0, 1) });
    if (isOtherVersion(link, response.headers)) throw changed(link);
  });
}

export async function fetchJson(wanted: Wanted): Promise<unknown> {
  refuseOddAddress(wanted);
  const { body } = await fetchPatiently(wanted, {});
  try {
    return JSON.parse((await body?.text()) ?? "");
  } catch {
    const message = `${hostOf(wanted)} did not answer as a hub does when asked for ${nameOf(wanted)}. Check the address.`;
    throw { code: "download-failed", message } satisfies Failure;
  }
}
