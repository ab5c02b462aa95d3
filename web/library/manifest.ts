// The list of entries inside a backup. It comes from a file, so every field is checked before it is stored.
import { WeightroomError } from "../api/errors";
import type { StoredEntry } from "./database";

export const MANIFEST_NAME = "weightroom-library.json";
export const MANIFEST_VERSION = 1;

export interface ManifestEntry extends Omit<StoredEntry, "order" | "removed"> {
  /** The checkpoint's path in the zip. */
  file: string;
}

type Check = (value: unknown) => boolean;

const text: Check = (value) => typeof value === "string";
const number: Check = (value) => typeof value === "number";
const optional = (check: Check) => (value: unknown) => value === undefined || check(value);
const record = (fields: Record<string, Check>) => (value: unknown) =>
  value instanceof Object && Object.entries(fields).every(([key, check]) => check(Reflect.get(value, key)));

const parent = optional(record({ name: text, entry: optional(text), step: optional(number) }));
const score = optional(number);
const isEntry = record({
  id: text,
  name: text,
  file: text,
  bytes: number,
  crc32: number,
  created: number,
  kind: (value) => value === "named" || value === "auto" || value === "best",
  parent,
  run: optional(
    record({
      id: text,
      name: text,
      step: number,
      goal: score,
      revision: score,
      devLoss: score,
      devAccuracy: score,
      parent,
    }),
  ),
});

export function notABackup(reason: string): WeightroomError {
  return new WeightroomError(
    "invalid-backup",
    `This is not a whole Weightroom backup: ${reason}. Nothing was changed.`,
  );
}

export function writeManifest(entries: ManifestEntry[]): string {
  // JSON would turn a score that is not finite into null.
  const finiteOnly = (_: string, value: unknown) => (number(value) && !Number.isFinite(value) ? undefined : value);
  return JSON.stringify({ version: MANIFEST_VERSION, entries }, finiteOnly, 2);
}

/** Oldest first. */
export function readManifest(json: string): ManifestEntry[] {
  let manifest: { version?: unknown; entries?: unknown };
  try {
    manifest = Object(JSON.parse(json, (_, value) => value ?? undefined));
  } catch {
    throw notABackup(`its ${MANIFEST_NAME} is damaged`);
  }
  const { version, entries } = manifest;
  if (typeof version === "number" && version > MANIFEST_VERSION) {
    throw new WeightroomError(
      "newer-version",
      `This backup has version ${version}, from a newer Weightroom; this one reads up to version ${MANIFEST_VERSION}. ` +
        "Update Weightroom (reload the page while online) and restore it again.",
    );
  }
  if (!Array.isArray(entries) || !entries.every(isEntry)) throw notABackup(`its ${MANIFEST_NAME} is damaged`);
  return entries.map(({ id, name, file, bytes, crc32, created, kind, parent, run }: ManifestEntry) => ({
    ...{ id, name, file, bytes, crc32, created, kind },
    ...(parent && { parent }),
    ...(run && { run }),
  }));
}
