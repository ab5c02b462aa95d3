// What a worker that may reach other hosts does, besides the viewer's calls.
import type { Link } from "../checkpoint/types";
import type { Failure } from "../errors";

/** A file whose size is not known yet. */
export type Wanted = Pick<Link, "url" | "path">;

export type Located = { link: Link } | { failure: Failure };

export interface LinkCalls {
  /** In the order of `wanted`. */
  locate(wanted: Wanted[]): Promise<Located[]>;
  /** `path` is what to call it in a message. */
  fetchJson(wanted: Wanted): Promise<unknown>;
}
