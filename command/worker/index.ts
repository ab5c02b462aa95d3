// The viewer worker under Node. Every file is a link: a `file:` URL for one on the disk.
import { type MessagePort, parentPort } from "node:worker_threads";
import { expose } from "comlink";
import type { Link } from "../../web/api/checkpoint/types";
import { callsWith } from "../../web/api/checkpoint/worker/calls";
import { Reader } from "../../web/api/checkpoint/worker/reader";
import type { LinkCalls, Wanted } from "../../web/api/links/protocol";
import { confirmUnchanged, fetchJson, locateAll, locateOnServer } from "../../web/api/links/worker/locate";
import { Ranges } from "../../web/api/links/worker/ranges";
import { endpointOf } from "../endpoint";
import { locateOnDisk, readFromDisk, writeToFolder } from "./disk";
import { request } from "./request";

const port = parentPort as MessagePort;
const isOnDisk = ({ url }: Wanted) => url.startsWith("file:");

const ranges = new Ranges(request);
const reader = new Reader({
  read(source, offset, out) {
    const link = source as Link;
    if (isOnDisk(link)) readFromDisk(link, offset, out);
    else ranges.read(link, offset, out);
  },
  post: (message) => port.postMessage(message),
  confirmUnchanged: (links) => confirmUnchanged(links.filter((link) => !isOnDisk(link))),
});

const linkCalls: LinkCalls = {
  locate: (all) =>
    locateAll(all, (wanted) => (isOnDisk(wanted) ? locateOnDisk(wanted) : locateOnServer(wanted, ranges))),
  fetchJson,
};

expose({ ...callsWith(reader, writeToFolder), ...linkCalls }, endpointOf(port));
