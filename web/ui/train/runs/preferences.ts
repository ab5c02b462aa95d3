// Choices that apply to the next run too.
import { signal } from "@preact/signals";
import type { Backend } from "../../../api";

export type BackendChoice = "auto" | Backend;

const KEY = "weightroom.backend";

/** Reaching `localStorage` throws where the user blocks site data; the choice then lasts until the page closes. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const saved = withStorage((storage) => storage.getItem(KEY));

/** Kept across reloads, since a run resumes bit for bit only on the backend that it was saved on. */
export const wantedBackend = signal<BackendChoice>(saved === "cpu" || saved === "webgpu" ? saved : "auto");

export function wantBackend(choice: BackendChoice): void {
  wantedBackend.value = choice;
  withStorage((storage) => storage.setItem(KEY, choice));
}

export const wantsAutosave = signal(true);
