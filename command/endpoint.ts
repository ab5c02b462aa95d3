// Gives one of Node's message channels the shape of a browser's.
import type { MessagePort, Worker } from "node:worker_threads";
import type { Endpoint } from "comlink";
import nodeEndpoint, { type NodeEndpoint } from "comlink/dist/esm/node-adapter";

export const endpointOf = (channel: Worker | MessagePort): Endpoint => nodeEndpoint(channel as unknown as NodeEndpoint);
