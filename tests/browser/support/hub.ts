// A model hub on loopback. As the Hugging Face hub does, it lists a model's files at /api/models/NAME/revision/REVISION,
// redirects /NAME/resolve/REVISION/FILE to storage on another origin, and answers 401 for a model that it does not have.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { test as base, fixturePaths } from "./index";

export const COMMIT = "0123456789abcdef0123456789abcdef01234567";

/** Past `bytes`, a file is zeros up to `size`. */
export interface Stored {
  bytes: Buffer;
  size?: number;
}

/** Returns true if it has answered in the storage's place. */
export type Fault = (request: IncomingMessage, response: ServerResponse) => boolean;

async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

export class Hub {
  origin = "";
  storageOrigin = "";
  /** By "owner/name/file". */
  readonly files = new Map<string, Stored>();
  /** Each as "METHOD /path". */
  readonly requests: string[] = [];
  bytesSent = 0;
  hasRanges = true;
  hasCors = true;
  exposedHeaders = "ETag, Content-Range, Accept-Ranges, RateLimit, X-Error-Code";
  fault: Fault | undefined;

  /** Stores the files of a fixture as a model. */
  addFixture(model: string, fixture: string): void {
    for (const path of fixturePaths(`checkpoints/${fixture}`)) {
      this.files.set(`${model}/${basename(path)}`, { bytes: readFileSync(path) });
    }
  }

  urlOf(model: string, file: string): string {
    return `${this.origin}/${model}/resolve/main/${file}`;
  }

  async start(): Promise<() => void> {
    const front = await listen((request, response) => this.#answer(this.#begin(request, response), response));
    const storage = await listen((request, response) => {
      const path = this.#begin(request, response);
      if (!this.fault?.(request, response)) this.#send(path.slice(1), request, response);
    });
    this.origin = front.origin;
    this.storageOrigin = storage.origin;
    return () => {
      front.close();
      storage.close();
    };
  }

  #begin(request: IncomingMessage, response: ServerResponse): string {
    const path = decodeURIComponent(new URL(request.url ?? "", this.origin).pathname);
    this.requests.push(`${request.method} ${path}`);
    if (this.hasCors) response.setHeader("Access-Control-Allow-Origin", "*");
    response.setHeader("Access-Control-Expose-Headers", this.exposedHeaders);
    return path;
  }

  #answer(path: string, response: ServerResponse): void {
    const [, model = "", file] =
      path.match(/^\/api\/models\/(.+)\/revision\//) ?? path.match(/^\/(.+?)\/resolve\/[^/]+\/(.+)/) ?? [];
    const names = [...this.files.keys()].filter((key) => key.startsWith(`${model}/`));
    if (names.length === 0) {
      response.writeHead(401, { "X-Error-Code": "RepoNotFound" }).end();
    } else if (file === undefined) {
      const siblings = names.map((key) => ({ rfilename: key.slice(model.length + 1) }));
      response
        .writeHead(200, { "Content-Type": "application/json" })
        .end(JSON.stringify({ id: model, sha: COMMIT, siblings }));
    } else if (this.files.has(`${model}/${file}`)) {
      response.writeHead(302, { Location: `${this.storageOrigin}/${model}/${encodeURIComponent(file)}` }).end();
    } else {
      response.writeHead(404, { "X-Error-Code": "EntryNotFound" }).end();
    }
  }

  #send(key: string, request: IncomingMessage, response: ServerResponse): void {
    const stored = this.files.get(key);
    if (!stored) return void response.writeHead(404).end();
    const { bytes, size = bytes.length } = stored;
    const range = this.hasRanges ? request.headers.range?.match(/^bytes=(\d+)-(\d+)$/) : undefined;
    const start = range ? Number(range[1]) : 0;
    const end = range ? Math.min(Number(range[2]) + 1, size) : size;
    if (range && start >= size) return void response.writeHead(416).end();
    response.writeHead(range ? 206 : 200, {
      ETag: `"${createHash("sha1").update(bytes).digest("hex")}"`,
      "Content-Length": end - start,
      ...(range && { "Content-Range": `bytes ${start}-${end - 1}/${size}` }),
    });
    if (request.method === "HEAD") return void response.end();
    const body = Buffer.alloc(end - start);
    bytes.subarray(start, end).copy(body);
    this.bytesSent += body.length;
    response.end(body);
  }
}

export const test = base.extend<{ hub: Hub }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  hub: async ({}, use) => {
    const hub = new Hub();
    const stop = await hub.start();
    await use(hub);
    stop();
  },
});

/** A safetensors file of f32 zeros, which takes no memory. */
export function zeros(shapes: Record<string, number[]>): Stored {
  let end = 0;
  const entries = Object.entries(shapes).map(([name, shape]) => {
    const start = end;
    end += shape.reduce((count, length) => count * length, 4);
    return [name, { dtype: "F32", shape, data_offsets: [start, end] }];
  });
  const bytes = Buffer.from(`\0\0\0\0\0\0\0\0${JSON.stringify(Object.fromEntries(entries))}`);
  bytes.writeUInt32LE(bytes.length - 8);
  return { bytes, size: bytes.length + end };
}
