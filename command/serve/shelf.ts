// Serves the files that the command line named, and no others: read-only, by byte range, behind a token.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { open, realpath } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Link } from "../../web/api/checkpoint/types";
import { type Found, type Listing, listFiles } from "../paths";
import { versionOf } from "../version";

export const SHELF_PATH = "/files/";

const HEADERS = {
  "Cache-Control": "no-store",
  // A file that is opened in a tab of its own must not run as a page of this origin.
  "Content-Security-Policy": "sandbox; default-src 'none'",
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

export function refuse(response: ServerResponse, status: number, reason: string, headers = {}): void {
  response
    .writeHead(status, { ...HEADERS, "Content-Type": "text/plain; charset=utf-8", ...headers })
    .end(`${reason}\n`);
}

/** The first and the last byte. Nothing where the header is absent, or is of a form that a server may ignore. */
function rangeOf(header: string | undefined, size: number): { start: number; end: number } | undefined {
  const [, first, last] = header?.match(/^bytes=(\d*)-(\d*)$/) ?? [];
  if (!first && !last) return undefined;
  if (!first) return { start: Math.max(0, size - Number(last)), end: size - 1 };
  return { start: Number(first), end: last ? Math.min(Number(last), size - 1) : size - 1 };
}

async function send(file: Found, request: IncomingMessage, response: ServerResponse): Promise<void> {
  // Since it was listed, the file or one of its folders may have been replaced with a link.
  if ((await realpath(file.real)) !== file.real) return refuse(response, 404, "Not found");
  const handle = await open(file.real);
  try {
    const facts = await handle.stat();
    const range = rangeOf(request.headers.range, facts.size);
    if (range && range.start > range.end) {
      return refuse(response, 416, "No such range", { "Content-Range": `bytes */${facts.size}` });
    }
    const { start, end } = range ?? { start: 0, end: facts.size - 1 };
    response.writeHead(range ? 206 : 200, {
      ...HEADERS,
      "Accept-Ranges": "bytes",
      "Content-Type": "application/octet-stream",
      "Content-Length": end + 1 - start,
      ETag: versionOf(facts),
      ...(range && { "Content-Range": `bytes ${start}-${end}/${facts.size}` }),
    });
    if (request.method === "HEAD" || end < start) response.end();
    else await pipeline(handle.createReadStream({ start, end, autoClose: false, highWaterMark: 1 << 20 }), response);
  } finally {
    await handle.close();
  }
}

export class Shelf {
  readonly token = randomBytes(16).toString("hex");
  readonly #paths: string[];
  /** A request can only pick from these, so no path in it ever reaches the file system. */
  #files = new Map<string, Found>();

  constructor(paths: string[]) {
    this.#paths = paths;
  }

  /** Looks at the folders again, so that a reload shows what a training run has saved since. */
  refresh(): Listing {
    const listing = listFiles(this.#paths, { isConfined: true });
    this.#files = new Map(listing.files.map((file) => [file.path, file]));
    return listing;
  }

  /** `path` starts with `SHELF_PATH`. The token alone gives the list of files. */
  async answer(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "GET" && request.method !== "HEAD") {
      return refuse(response, 405, "The files can only be read", { Allow: "GET, HEAD" });
    }
    const [token = "", ...rest] = path.slice(SHELF_PATH.length).split("/");
    if (!this.#isToken(token)) return refuse(response, 403, "Use the address that the weightroom command printed");
    try {
      const name = decodeURIComponent(rest.join("/"));
      const file = this.#files.get(name);
      if (name === "") this.#sendList(response);
      else if (file) await send(file, request, response);
      else refuse(response, 404, "Not found");
    } catch (error) {
      // Once the answer has begun, it is the browser that has stopped listening.
      if (response.headersSent) response.destroy();
      else refuse(response, (error as NodeJS.ErrnoException).code === "EACCES" ? 403 : 404, "Not there to be read");
    }
  }

  #isToken(given: string): boolean {
    const [bytes, expected] = [Buffer.from(given), Buffer.from(this.token)];
    return bytes.length === expected.length && timingSafeEqual(bytes, expected);
  }

  /** Each `url` is relative, since through a tunnel the browser has another port than this server. */
  #sendList(response: ServerResponse): void {
    const links = this.refresh().files.map(({ path, facts }): Link => {
      const url = `./${path.split("/").map(encodeURIComponent).join("/")}`;
      return { url, path, size: facts.size, version: versionOf(facts) };
    });
    response.writeHead(200, { ...HEADERS, "Content-Type": "application/json" }).end(JSON.stringify(links));
  }
}
