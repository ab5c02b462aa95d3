// How much memory a browser holds.
import { readFileSync } from "node:fs";

/** Of all the browser's processes, without the files that they map. */
export function resident(processes) {
  const of = ({ id }) => {
    try {
      const fields = readFileSync(`/proc/${id}/status`, "utf8").matchAll(/Rss(?:Anon|Shmem):\s*(\d+)/g);
      return [...fields].reduce((sum, [, kilobytes]) => sum + kilobytes * 1024, 0);
    } catch {
      return 0;
    }
  };
  return process.platform === "linux" ? processes.reduce((sum, one) => sum + of(one), 0) : Number.NaN;
}
