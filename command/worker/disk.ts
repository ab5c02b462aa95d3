// Reads and writes files on the disk, for the wasm module.
import { closeSync, fstatSync, fsyncSync, openSync, readSync, writeFileSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Written } from "../../web/api/checkpoint/protocol";
import type { Link } from "../../web/api/checkpoint/types";
import type { Collect } from "../../web/api/checkpoint/worker/calls";
import { type Failure, toFailure } from "../../web/api/errors";
import type { Wanted } from "../../web/api/links/protocol";
import { changed } from "../../web/api/links/worker/answers";
import type { Sink } from "../../web/generated/viewer/viewer";
import { versionOf } from "../version";

export async function locateOnDisk(wanted: Wanted): Promise<Link> {
  const facts = await stat(fileURLToPath(wanted.url)).catch(() => undefined);
  if (!facts?.isFile()) throw { code: "link-not-found", message: `There is no file ${wanted.path}.` } satisfies Failure;
  return { ...wanted, size: facts.size, version: versionOf(facts) };
}

/** False if the file has changed. It is opened for each read, since a folder may have more files than can be open. */
function fills(out: Uint8Array, link: Link, offset: number): boolean {
  const file = openSync(fileURLToPath(link.url), "r");
  try {
    for (let filled = 0; filled < out.length; ) {
      const count = readSync(file, out, filled, out.length - filled, offset + filled);
      if (count === 0) return false;
      filled += count;
    }
    return versionOf(fstatSync(file)) === link.version;
  } finally {
    closeSync(file);
  }
}

export function readFromDisk(link: Link, offset: number, out: Uint8Array): void {
  let isUnchanged: boolean;
  try {
    isUnchanged = fills(out, link, offset);
  } catch (error) {
    const message = `${link.path} cannot be read (${toFailure(error).message}).`;
    throw { code: "unreadable-file", message } satisfies Failure;
  }
  if (!isUnchanged) throw changed(link);
}

class FolderSink implements Sink {
  readonly written: Written[] = [];
  /** The first. The wasm module hears of it at its next write. */
  failure: string | undefined;
  readonly #folder: string;
  #file: number | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  begin(name: string): void {
    this.close();
    this.written.push({ name, parts: [] });
    this.#attempt(() => {
      this.#file = openSync(join(this.#folder, name), "wx");
    });
  }

  write(bytes: Uint8Array): string | undefined {
    this.#attempt(() => writeFileSync(this.#file as number, bytes));
    return this.failure;
  }

  canRefer(): boolean {
    return false;
  }

  refer(): void {
    throw new Error("a file on the disk cannot refer to another");
  }

  close(): void {
    const file = this.#file;
    if (file === undefined) return;
    this.#file = undefined;
    // Otherwise a crash soon after the rename could leave an empty file in the place of a good one.
    this.#attempt(() => fsyncSync(file));
    closeSync(file);
  }

  #attempt(work: () => void): void {
    try {
      if (this.failure === undefined) work();
    } catch (error) {
      this.failure = `The export could not be written (${toFailure(error).message}). Nothing has been replaced.`;
    }
  }
}

/** The files are left in the folder `scratch`, and have no parts. */
export const writeToFolder: Collect = async (_reader, scratch, write) => {
  const sink = new FolderSink(scratch as string);
  try {
    write(sink);
  } finally {
    sink.close();
  }
  if (sink.failure) throw { code: "quota", message: sink.failure } satisfies Failure;
  return sink.written;
};
