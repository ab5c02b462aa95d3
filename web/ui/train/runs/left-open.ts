// The run that this tab showed before a reload. The library knows of interrupted runs, but not of paused or ended ones.
import { computed, effect, signal } from "@preact/signals";
import type { LibraryEntry } from "../../../api";
import { entries } from "../../state";
import { activeRun } from "./store";
import { readNote, writeNote } from "./web-storage";

const note = signal(readNote("sessionStorage", "open-run") as { id: string; goal?: number } | null);

/** Its last save, with the goal that it was paused on the way to. */
export const leftOpen = computed((): LibraryEntry | undefined => {
  const entry = note.value ? entries.value.find(({ run }) => run?.id === note.value?.id) : undefined;
  return entry?.run && { ...entry, run: { ...entry.run, goal: note.value?.goal } };
});

export function forgetLeftOpen(): void {
  note.value = null;
}

effect(() => {
  const run = activeRun.value;
  if (run) forgetLeftOpen();
  writeNote("sessionStorage", "open-run", run ? { id: run.identity.value.id, goal: run.leg.value?.goal } : note.value);
});
