// `weightroom [PATH...]`: serves the page on loopback, with the named files open in it.
import type { IncomingMessage, ServerResponse } from "node:http";
import { ISOLATION_HEADERS, policyFor } from "../../bin/policy.mjs";
import { serve } from "../../bin/server.mjs";
import { formatBytes, plural } from "../../web/ui/kit/format";
import { isAddress } from "../paths";
import { print, remark } from "../terminal";
import { Misuse } from "../usage";
import { refuse, SHELF_PATH, Shelf } from "./shelf";

export const DEFAULT_PORT = 7390;

/** On any port, since an SSH tunnel may change it. Another name means that some site has pointed its own at us. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const MOST_SKIPPED = 10;
const HEADERS = { "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", ...ISOLATION_HEADERS };

function portOf(text: string): number {
  const port = Number(text);
  if (/^\d+$/.test(text) && port >= 1 && port <= 65535) return port;
  throw new Misuse(`--port takes a number from 1 to 65535, not "${text}".`);
}

function stock(paths: string[]): { shelf: Shelf; summary: string } {
  const shelf = new Shelf(paths);
  const { files, skipped } = shelf.refresh();
  skipped.slice(0, MOST_SKIPPED).forEach(remark);
  if (skipped.length > MOST_SKIPPED) remark(`${plural(skipped.length - MOST_SKIPPED, "other")} were passed over too.`);
  if (files.length === 0) throw new Misuse("there are no files to serve there.");
  const bytes = files.reduce((sum, { facts }) => sum + facts.size, 0);
  return {
    shelf,
    summary: `Whoever has that address can read ${plural(files.length, "file")} (${formatBytes(bytes)}).`,
  };
}

/** Resolves with the origin. */
async function listen(site: string, port: number, shelf: Shelf | undefined): Promise<string> {
  const intercept = (request: IncomingMessage, response: ServerResponse) => {
    const path = (request.url ?? "").replace(/\?.*/s, "");
    if (shelf && !LOOPBACK.test(request.headers.host ?? "")) {
      refuse(response, 403, "This server answers only to 127.0.0.1 and localhost");
      return true;
    }
    if (shelf && path.startsWith(SHELF_PATH)) {
      void shelf.answer(path, request, response);
      return true;
    }
    response.setHeader("Content-Security-Policy", policyFor(path));
    return false;
  };
  return (await serve({ "/": site }, { port, headers: HEADERS, intercept })).origin;
}

function cannotListen(port: number, { code }: NodeJS.ErrnoException): Error {
  if (code !== "EADDRINUSE") return new Error(`cannot listen on port ${port} (${code}). Choose another with --port.`);
  return new Error(
    `port ${port} is already in use. If that is Weightroom, open http://127.0.0.1:${port}/. Otherwise stop the other ` +
      "program, or pass --port; checkpoints saved in the browser belong to one port and do not show under another.",
  );
}

export async function servePage(site: string, paths: string[], givenPort: string | undefined): Promise<void> {
  const port = portOf(givenPort ?? String(DEFAULT_PORT));
  const local = paths.filter((path) => !isAddress(path));
  const { shelf, summary } = local.length > 0 ? stock(local) : {};
  const origin = await listen(site, port, shelf).catch((error: NodeJS.ErrnoException) => {
    // Another Weightroom on the usual port cannot show these files.
    if (error.code !== "EADDRINUSE" || !shelf || givenPort !== undefined) throw cannotListen(port, error);
    remark(`port ${port} is in use, so this takes another. The browser keeps a separate library for each port.`);
    return listen(site, 0, shelf);
  });
  const address = new URL(origin);
  if (shelf) address.searchParams.set("files", shelf.token);
  for (const link of paths.filter(isAddress)) address.searchParams.append("open", link);
  print(`Weightroom is at ${address} (Ctrl+C stops it)`);
  if (summary) remark(summary);
}
