// Node cannot wait for the network without returning, so another thread fetches while this one waits.
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Request } from "../../web/api/links/worker/ranges";

export interface Channel {
  port: MessagePort;
  /** Its one element is 1 once the answer has been posted. */
  isAnswered: Int32Array;
}

export type Fetched = { status: number; headers: [string, string][]; body: Uint8Array } | undefined;

const FETCHER = "./fetcher.mjs";
/** For the thread to start. */
const GRACE_MS = 10_000;

let channel: Channel | undefined;

function startFetcher(): Channel {
  const { port1, port2 } = new MessageChannel();
  const isAnswered = new Int32Array(new SharedArrayBuffer(4));
  const workerData: Channel = { port: port2, isAnswered };
  new Worker(new URL(FETCHER, import.meta.url), { workerData, transferList: [port2] });
  return { port: port1, isAnswered };
}

export const request: Request = (url, headers, timeLimitMs) => {
  channel ??= startFetcher();
  const { port, isAnswered } = channel;
  Atomics.store(isAnswered, 0, 0);
  port.postMessage([url, headers, timeLimitMs]);
  // A late answer must not be taken for that of the next request.
  if (Atomics.wait(isAnswered, 0, 0, timeLimitMs + GRACE_MS) === "timed-out") channel = undefined;
  const fetched: Fetched = receiveMessageOnPort(port)?.message;
  return fetched && { ...fetched, headers: new Headers(fetched.headers) };
};
