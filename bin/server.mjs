// @ts-check
// A static file server on loopback, for the `weightroom` command, the tests and the benchmarks.
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, resolve, sep } from "node:path";
import { pipeline } from "node:stream/promises";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".mjs": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
  ".wasm": "application/wasm",
};

/**
 * @param {Record<string, string>} mounts
 * @param {string} url
 */
async function findFile(mounts, url) {
  const path = decodeURIComponent(new URL(url, "http://127.0.0.1").pathname);
  const [prefix, mounted] = Object.entries(mounts).find(([candidate]) => path.startsWith(candidate)) ?? [];
  if (prefix === undefined || mounted === undefined) return undefined;
  const folder = resolve(mounted);
  const file = join(folder, path.slice(prefix.length), path.endsWith("/") ? "index.html" : "");
  if (!file.startsWith(folder + sep)) return undefined;
  const facts = await stat(file);
  return facts.isFile() ? { file, size: facts.size } : undefined;
}

/**
 * @typedef {object} Options
 * @property {number} [port]
 * @property {Record<string, string>} [headers]
 * @property {(path: string) => void} [onRequest]
 * @property {(request: import("node:http").IncomingMessage, response: import("node:http").ServerResponse) => boolean} [intercept]
 *   Sees each request first, and returns true if it has taken it.
 */

/**
 * Serves each folder under its URL prefix; the first prefix that fits wins. Port 0 is any free one.
 * @param {Record<string, string>} mounts
 * @param {Options} [options]
 * @returns {Promise<{ origin: string, close: () => Promise<void> }>}
 */
export async function serve(mounts, { port = 0, headers = {}, onRequest, intercept } = {}) {
  const server = createServer(async (request, response) => {
    const { url = "/" } = request;
    onRequest?.(url);
    if (intercept?.(request, response)) return;
    const found = await findFile(mounts, url).catch(() => undefined);
    if (!found) return response.writeHead(404, { "Content-Type": TYPES[".txt"] }).end("Not found\n");
    response.writeHead(200, {
      "Content-Type": TYPES[extname(found.file)] ?? "application/octet-stream",
      "Content-Length": found.size,
      ...headers,
    });
    // It fails when the browser stops listening, and then there is no one to tell.
    await pipeline(createReadStream(found.file), response).catch(() => {});
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    origin: `http://127.0.0.1:${address.port}`,
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}
