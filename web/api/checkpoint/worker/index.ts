// The viewer worker for files that the browser has handed over.
import { expose } from "comlink";
import { callsWith } from "./calls";
import { readFile } from "./files";
import { Reader } from "./reader";
import { collect } from "./sink";

const reader = new Reader({
  read: (source, offset, out) => readFile(source as File, offset, out),
  post: (message) => postMessage(message),
});

expose(callsWith(reader, collect));
