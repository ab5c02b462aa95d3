// The whole library as one zip, and back. Loaded on demand. The zip holds each stored file as it is, and a manifest.
import {
  BlobReader,
  BlobWriter,
  type FileEntry,
  TextReader,
  TextWriter,
  ZipReader,
  ZipWriter,
} from "@zip.js/zip.js/lib/zip-core-custom.js";
import type { Task } from "../api/checkpoint/types";
import { toFailure, WeightroomError } from "../api/errors";
import { stopIfCancelled } from "./checksum";
import { read, type StoredEntry } from "./database";
import { safeFileName } from "./file-name";
import { MANIFEST_NAME, type ManifestEntry, notABackup, readManifest, writeManifest } from "./manifest";
import { erase, findEntry, insert, isWhole } from "./store";
import type { RestoredBackup } from "./types";

/** Far above any real library: about 400 bytes an entry. */
const MOST_MANIFEST_BYTES = 64 << 20;
const IN_THIS_THREAD = { useWebWorkers: false };

const totalBytes = (entries: { bytes: number }[]) => entries.reduce((sum, { bytes }) => sum + bytes, 0);

/** Goes through the entries with progress, and turns an abort into the module's own error. */
async function forEach<Entry extends { bytes: number }>(
  entries: Entry[],
  { signal, onProgress }: Task,
  work: (entry: Entry, zipOptions: { signal?: AbortSignal; onprogress: (bytes: number) => undefined }) => Promise<void>,
): Promise<void> {
  const total = totalBytes(entries);
  let done = 0;
  for (const entry of entries) {
    const onprogress = (bytes: number) => void onProgress?.(done + Math.min(bytes, entry.bytes), total);
    await work(entry, { signal, onprogress }).finally(() => stopIfCancelled(signal));
    done += entry.bytes;
  }
}

/** In one transaction, so that a run that is saving meanwhile cannot prune an entry away from under the backup. */
function snapshot(): Promise<(StoredEntry & { blob?: Blob })[]> {
  return read(async (transaction) => {
    const entries = (await transaction.objectStore("entries").getAll()).filter(({ removed }) => removed === undefined);
    const files = transaction.objectStore("files");
    return Promise.all(entries.map(async (entry) => ({ ...entry, blob: await files.get(entry.id) })));
  });
}

export async function writeBackup(task: Task = {}): Promise<{ zip: File; problems: string[] }> {
  const writer = new ZipWriter(new BlobWriter(), { level: 0, ...IN_THIS_THREAD });
  const manifest: ManifestEntry[] = [];
  const problems: string[] = [];
  await forEach(await snapshot(), task, async ({ blob, order: _order, ...entry }, options) => {
    if (!blob || !(await isWhole(blob, entry, { signal: task.signal }))) {
      problems.push(`"${entry.name}" is damaged, and was left out of the backup.`);
      return;
    }
    const file = `${String(manifest.length + 1).padStart(3, "0")} ${safeFileName(entry.name)}.safetensors`;
    await writer.add(file, new BlobReader(blob), { ...options, lastModDate: new Date(entry.created) });
    manifest.push({ ...entry, file });
  });
  await writer.add(MANIFEST_NAME, new TextReader(writeManifest(manifest)));
  const name = `weightroom-library-${new Date().toISOString().slice(0, 10)}.zip`;
  return { zip: new File([await writer.close()], name, { type: "application/zip" }), problems };
}

/** Unpacking and packing again, as people do, may have put everything into a folder. */
async function openBackup(zip: Blob): Promise<{ entries: ManifestEntry[]; files: Map<string, FileEntry> }> {
  const members = await new ZipReader(new BlobReader(zip), IN_THIS_THREAD).getEntries().catch(() => {
    throw notABackup("it is not a zip file, or its download did not finish");
  });
  const files = new Map<string, FileEntry>();
  for (const member of members) {
    if (!member.directory) files.set(member.filename.replace(/.*\//, "").normalize(), member);
  }
  const manifest = files.get(MANIFEST_NAME);
  if (!manifest || manifest.uncompressedSize > MOST_MANIFEST_BYTES) throw notABackup(`it has no ${MANIFEST_NAME}`);
  return { entries: readManifest(await manifest.getData(new TextWriter()).catch(() => "")), files };
}

async function isInLibrary(id: string): Promise<boolean> {
  const [entry, blob] = await read((transaction) =>
    Promise.all([findEntry(transaction, id), transaction.objectStore("files").get(id)]),
  );
  return Boolean(entry && entry.removed === undefined && blob && (await isWhole(blob, entry)));
}

export async function readBackup(zip: Blob, task: Task = {}): Promise<RestoredBackup> {
  const { entries, files } = await openBackup(zip);
  const result: RestoredBackup = { added: 0, skipped: 0, problems: [] };
  await forEach(entries, task, async ({ file, ...entry }, options) => {
    if (await isInLibrary(entry.id)) {
      result.skipped++;
      return;
    }
    const member = files.get(file.normalize());
    const fits = member?.uncompressedSize === entry.bytes;
    const blob = fits ? await member.getData(new BlobWriter(), options).catch(() => undefined) : undefined;
    if (!blob || !(await isWhole(blob, entry))) {
      result.problems.push(`"${entry.name}" is ${member ? "damaged in" : "missing from"} the backup.`);
      return;
    }
    await insert(entry, blob, async (transaction) => {
      const damagedOrRemoved = await findEntry(transaction, entry.id);
      if (damagedOrRemoved) await erase(transaction, [damagedOrRemoved]);
    }).catch((error) => {
      const { code, message } = toFailure(error);
      const cause = code === "storage-full" ? "The browser's storage is full." : message;
      throw new WeightroomError(code, `${cause} ${result.added} were restored; restoring again goes on from there.`);
    });
    result.added++;
  });
  return result;
}
