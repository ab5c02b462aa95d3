// Choices that apply to the next run too.
import { signal } from "@preact/signals";
import type { Backend } from "../../../api";
import { readNote, writeNote } from "./web-storage";

export type BackendChoice = "auto" | Backend;

const saved = readNote("localStorage", "backend");

/** Kept across reloads, since a run resumes bit for bit only on the backend that it was saved on. */
export const wantedBackend = signal<BackendChoice>(saved === "cpu" || saved === "webgpu" ? saved : "auto");

export function wantBackend(choice: BackendChoice): void {
  wantedBackend.value = choice;
  writeNote("localStorage", "backend", choice);
}

export const wantsAutosave = signal(true);
