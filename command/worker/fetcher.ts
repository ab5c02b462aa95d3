// The thread that fetches for request.ts.
import { workerData } from "node:worker_threads";
import type { Request } from "../../web/api/links/worker/ranges";
import type { Channel, Fetched } from "./request";

const { port, isAnswered }: Channel = workerData;

async function answer(...[url, headers, timeLimitMs]: Parameters<Request>): Promise<Fetched> {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(timeLimitMs) });
  return {
    status: response.status,
    headers: [...response.headers],
    body: new Uint8Array(await response.arrayBuffer()),
  };
}

port.on("message", async (asked: Parameters<Request>) => {
  const fetched = await answer(...asked).catch(() => undefined);
  port.postMessage(fetched, fetched && [fetched.body.buffer as ArrayBuffer]);
  Atomics.store(isAnswered, 0, 1);
  Atomics.notify(isAnswered, 0);
});
