/** A cloned model has these beside its weights, with thousands of files and no checkpoint in them. */
export const SKIPPED_FOLDERS = new Set([".git", "node_modules", "__pycache__"]);
