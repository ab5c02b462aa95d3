// The viewer worker for links. It is the only part of Weightroom that may reach another host, and it sends nothing but
// requests to read the addresses that it is given.
import { expose } from "comlink";
import { isLink } from "../../checkpoint/protocol";
import { type Calls, callsWith } from "../../checkpoint/worker/calls";
import { readFile } from "../../checkpoint/worker/files";
import { discarded } from "../../checkpoint/worker/garbage";
import { Reader } from "../../checkpoint/worker/reader";
import { collect } from "../../checkpoint/worker/sink";
import type { LinkCalls } from "../protocol";
import { confirmUnchanged, fetchJson, locateAll, locateOnServer, readAhead } from "./locate";
import { Ranges, type Request } from "./ranges";

/** The readers cannot be suspended, and this is the one way for a worker to wait for the network. */
const request: Request = (url, headers, timeLimitMs) => {
  const xhr = new XMLHttpRequest();
  xhr.open("GET", url, false);
  xhr.responseType = "arraybuffer";
  xhr.timeout = timeLimitMs;
  for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
  try {
    xhr.send();
  } catch {
    return undefined;
  }
  const body = new Uint8Array(xhr.response ?? 0);
  discarded(body.length);
  const lines = [...xhr.getAllResponseHeaders().matchAll(/^([\w-]+): ([ -~]*)/gm)];
  return { status: xhr.status, headers: new Headers(lines.map(([, name = "", value = ""]) => [name, value])), body };
};

const ranges = new Ranges(request);
const reader = new Reader({
  read: (source, offset, out) => (isLink(source) ? ranges.read(source, offset, out) : readFile(source, offset, out)),
  post: (message) => postMessage(message),
  confirmUnchanged,
});
const calls = callsWith(reader, collect);

const linkCalls: LinkCalls = {
  locate: (all) => locateAll(all, (wanted) => locateOnServer(wanted, ranges)),
  fetchJson,
};

async function open(...given: Parameters<Calls["open"]>) {
  const [sources] = given;
  await readAhead([...sources.values()].filter(isLink), ranges);
  return calls.open(...given);
}

expose({ ...calls, ...linkCalls, open });
