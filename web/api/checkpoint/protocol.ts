// What passes between the page and a viewer worker.
import type { Endpoint } from "comlink";
import type { Checkpoint, Link, Problem, RenameRule } from "./types";

export type Source = File | Link;

export const isLink = (source: Source): source is Link => "url" in source;

/** Files by the numbers that indexes know them by. */
export type Sources = Map<number, Source>;

/** A file that another needs and that was not given. `name` is from the folder of `of`. */
export interface Missing {
  of: Source;
  name: string;
}

/** Only a worker of the kind `links` may reach another host. */
export type WorkerKind = "files" | "links";

/** As much of a worker as a connection needs. */
export interface Thread extends Endpoint {
  terminate(): void;
}

/** All there is to a checkpoint. The page keeps it, so that a worker can be ended at any time. */
export interface Held {
  id: number;
  index: Uint8Array;
  files: Sources;
}

/** A new checkpoint. `outline` is an `Outline` as JSON. */
export interface Made {
  index: Uint8Array;
  outline: string;
}

/** Rust writes a missing variable as null. */
export type RawProblem = Omit<Problem, "variable"> & { variable: string | null };

export interface Outline
  extends Pick<
    Checkpoint,
    "name" | "format" | "metadata" | "variables" | "values" | "nesting" | "summary" | "edits" | "describedBy"
  > {
  files: number[];
  problems: RawProblem[];
}

export interface Written {
  name: string;
  parts: BlobPart[];
}

export interface Progress {
  progress: [done: number, total: number];
}

/** A rename rule, whose pattern may come with flags of its own. */
export interface Rule extends RenameRule {
  flags: string;
}
