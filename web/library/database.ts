// The IndexedDB connection, its transactions, and its failures in words. Runs in the page or in a worker.
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";
import { WeightroomError } from "../api/errors";
import { announceChange } from "./changes";
import type { LibraryEntry } from "./types";

const NAME = "weightroom";
const VERSION = 1;
/** Opening waits, with no event, behind another tab's stuck upgrade. */
const OPEN_TIMEOUT_MS = 30_000;

export interface StoredEntry extends LibraryEntry {
  /** Given by the database. It orders entries of the same millisecond. */
  order?: number;
  /** Of the whole file. */
  crc32: number;
}

interface Schema extends DBSchema {
  entries: { key: number; value: StoredEntry; indexes: { id: string; run: string; created: number; removed: number } };
  files: { key: string; value: Blob };
}

type Stores = ["entries", "files"];
export type Transaction<Mode extends IDBTransactionMode = "readwrite"> = IDBPTransaction<Schema, Stores, Mode>;

let connection: Promise<IDBPDatabase<Schema>> | undefined;

function forget(): void {
  connection = undefined;
}

function openFailure(error: unknown): WeightroomError {
  if (error instanceof DOMException && error.name === "VersionError") {
    return new WeightroomError(
      "newer-version",
      "A newer Weightroom has upgraded this browser's library. Reload the page while online to update; nothing is lost.",
    );
  }
  if (error instanceof DOMException && error.name === "QuotaExceededError") return failure(error);
  return new WeightroomError(
    "storage-unavailable",
    "This browser does not let the page store anything (IndexedDB is off or blocked). Download what you want to keep, " +
      "or allow site data for this page.",
  );
}

function failure(error: unknown): WeightroomError {
  if (error instanceof WeightroomError) return error;
  const { name, message } = Object(error) as Partial<Error>;
  // Chromium reports a full disk, as opposed to a spent quota, as an IOError on the blob.
  if (name === "QuotaExceededError" || message?.includes("(IOError)")) {
    return new WeightroomError(
      "storage-full",
      "The browser's storage is full, so this checkpoint was not saved. Earlier ones are intact. Download it, or " +
        "delete some checkpoints and save again.",
    );
  }
  // WebKit's words, where a private window refuses to store any file.
  if (message?.includes("Error preparing Blob/File data")) {
    return new WeightroomError(
      "storage-failed",
      "This window cannot store files, as Safari's private windows cannot. Download what you want to keep, or open " +
        "the page in an ordinary window.",
    );
  }
  return new WeightroomError(
    "storage-failed",
    `The browser's storage failed (${message || name}). Nothing was changed. Try again, or download the checkpoint.`,
  );
}

async function open(): Promise<IDBPDatabase<Schema>> {
  const database = await openDB<Schema>(NAME, VERSION, {
    upgrade(fresh) {
      const entries = fresh.createObjectStore("entries", { keyPath: "order", autoIncrement: true });
      entries.createIndex("id", "id", { unique: true });
      entries.createIndex("run", "run.id");
      entries.createIndex("created", "created");
      entries.createIndex("removed", "removed");
      fresh.createObjectStore("files");
    },
    // Another tab is upgrading or deleting the database, and waits for this one to let go.
    blocking() {
      database.close();
      forget();
      announceChange();
    },
    terminated: forget,
  });
  return database;
}

function connect(): Promise<IDBPDatabase<Schema>> {
  connection ??= open().catch((error) => {
    forget();
    throw openFailure(error);
  });
  const pending = connection;
  return new Promise((resolve, reject) => {
    const message = "Another tab is keeping the library from opening. Close the other Weightroom tabs and try again.";
    const timer = setTimeout(() => reject(new WeightroomError("storage-unavailable", message)), OPEN_TIMEOUT_MS);
    pending.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function transact<Mode extends "readonly" | "readwrite", Result>(
  mode: Mode,
  work: (transaction: Transaction<Mode>) => Promise<Result>,
): Promise<Result> {
  const database = await connect();
  let transaction: Transaction<Mode> | undefined;
  try {
    const stores: Stores = ["entries", "files"];
    transaction = database.transaction(stores, mode, { durability: "strict" });
    // Over quota, each request succeeds and then the transaction aborts: only `done` acknowledges a write.
    const [result] = await Promise.all([work(transaction), transaction.done]);
    return result;
  } catch (error) {
    const cause = transaction?.error ?? error;
    try {
      transaction?.abort();
    } catch {
      // It had ended already.
    }
    throw failure(cause);
  }
}

export function read<Result>(work: (transaction: Transaction<"readonly">) => Promise<Result>): Promise<Result> {
  return transact("readonly", work);
}

export const isFull = (error: unknown): boolean => (error as WeightroomError).code === "storage-full";

/**
 * In a private window, Chromium's count of used room can include a file that is being written or was refused, and it
 * keeps that count until the next commit. This has it count while nothing is being written.
 */
async function recount(): Promise<void> {
  await transact("readwrite", (transaction) => transaction.objectStore("files").count(""));
  await navigator.storage?.estimate();
}

/** All of `work` is on disk when this resolves, or none of it. `work` may run twice, and may await only its requests. */
export async function write<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
  for (let isRetry = false; ; isRetry = true) {
    try {
      const result = await transact("readwrite", work);
      announceChange();
      return result;
    } catch (error) {
      if (isFull(error)) await recount().catch(() => {});
      if (isRetry || !isFull(error)) throw error;
    }
  }
}
