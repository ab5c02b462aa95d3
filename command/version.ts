import type { Stats } from "node:fs";

/** Changes when a file is written to or replaced. It has the form of an ETag. */
export const versionOf = ({ ino, size, mtimeMs }: Stats): string => `"${ino}-${size}-${mtimeMs}"`;
