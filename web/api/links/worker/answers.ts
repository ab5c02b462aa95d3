// What a server's answer means: wait and ask again, or give up and say why.
import type { Link } from "../../checkpoint/types";
import type { Failure } from "../../errors";
import type { Wanted } from "../protocol";

/** Where there is none, the connection failed. A browser does not tell that from a refusal by CORS. */
export type Answer = Pick<Response, "status" | "headers"> | undefined;

const RETRY_DELAYS_MS = [250, 1000, 3000];
/** If a server asks for more patience than this, the user is told instead. */
const LONGEST_WAIT_MS = 15_000;

export const nameOf = ({ path }: Wanted): string => path.replace(/^.*\/(?=[^/]*\.[^/]*$)/, "");
export const hostOf = ({ url }: Wanted): string => new URL(url).host;

/** From `Retry-After`, or the hub's `RateLimit: "resolvers";r=0;t=55`. */
function askedWaitMs(answer: Answer): number | undefined {
  const asked = answer?.headers.get("Retry-After") ?? answer?.headers.get("RateLimit")?.match(/;\s*t=(\d+)/)?.[1];
  if (!asked) return undefined;
  const wait = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

function failureOf(wanted: Wanted, answer: Answer, hasAnswered: boolean): Failure {
  const [name, host, status] = [nameOf(wanted), hostOf(wanted), answer?.status];
  if (status === undefined && hasAnswered) {
    const message = `The connection to ${host} kept dropping while ${name} was being read. Check it, and try again.`;
    return { code: "download-failed", message };
  }
  if (status === undefined) {
    const message =
      `${host} cannot be reached, or does not let other sites read ${name} (CORS). Check the address and the ` +
      "connection. If the link works in a tab of its own, download the file and open that.";
    return { code: "link-unreachable", message };
  }
  if (status === 401 || status === 403) {
    const message =
      `${host} refuses to give ${name} (status ${status}). It may be private, gated or misspelt, or its link may have ` +
      "expired. Weightroom does not sign in, so download such a file and open that.";
    return { code: "link-denied", message };
  }
  if (status === 404 || status === 410) {
    return { code: "link-not-found", message: `${host} has no ${name} (status ${status}). Check the address.` };
  }
  if (status === 429) {
    const wait = askedWaitMs(answer);
    const when = wait ? `in ${Math.ceil(wait / 1000)} seconds` : "in a few minutes";
    return { code: "rate-limited", message: `${host} has had too many requests (status 429). Try again ${when}.` };
  }
  return { code: "download-failed", message: `${host} answered with status ${status} for ${name}. Try again later.` };
}

/**
 * How long to wait after try number `tries` has failed. Throws if it is no use to try again.
 * `hasAnswered` says that the server has given this file before, which rules out CORS.
 */
export function delayAfter(wanted: Wanted, answer: Answer, tries: number, hasAnswered: boolean): number {
  const mayPass = !answer || answer.status === 408 || answer.status === 429 || answer.status >= 500;
  const usual = RETRY_DELAYS_MS[tries - 1];
  const delay = (answer?.status === 429 || answer?.status === 503 ? askedWaitMs(answer) : undefined) ?? usual;
  if (mayPass && usual !== undefined && delay !== undefined && delay <= LONGEST_WAIT_MS) return delay;
  throw failureOf(wanted, answer, hasAnswered);
}

/** The parts of `Content-Range`, which a server may hide from other sites. */
export function rangeOf(headers: Headers): { start: number; size: number } | undefined {
  const [, start, size] = headers.get("Content-Range")?.match(/^bytes (\d+)-\d+\/(\d+)$/) ?? [];
  return size === undefined ? undefined : { start: Number(start), size: Number(size) };
}

export function versionOf(headers: Headers): string | undefined {
  return headers.get("ETag")?.replace(/^W\//, "") ?? headers.get("Last-Modified") ?? undefined;
}

export function isOtherVersion(link: Link, headers: Headers): boolean {
  const version = versionOf(headers);
  return version !== undefined && link.version !== undefined && version !== link.version;
}

export function changed(link: Link): Failure {
  return { code: "file-changed", message: `${nameOf(link)} has changed since it was opened. Open it again.` };
}

export function noRanges(wanted: Wanted): Failure {
  const message =
    `${hostOf(wanted)} does not send parts of a file (HTTP ranges), so ${nameOf(wanted)} cannot be read where it is. ` +
    "Download it and open that, or serve it with the weightroom command.";
  return { code: "no-ranges", message };
}
