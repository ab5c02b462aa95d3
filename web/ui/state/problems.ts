// What the page makes of a problem's code.
import type { Problem } from "../../api";

const NOTICES = new Set(["unlisted", "no-checksums", "renamed-file", "not-frozen"]);

/** Something to know about a file that is not damaged. */
export const isNotice = ({ code }: Problem): boolean => NOTICES.has(code);

/** Another drop can mend it. */
export const needsFile = ({ code }: Problem): boolean => code === "missing-file" || code === "wrong-pair";
