// What is open, and which part of it shows.
import { batch, computed, signal } from "@preact/signals";
import { type Checkpoint, type LibraryEntry, library } from "../../api";
import { attempt } from "../kit";
import { OpenCheckpoint } from "./open-checkpoint";
import { entries } from "./stored";
import { hasUnsavedEdits } from "./unsaved";

export type Tab = "variables" | "compare" | "merge" | "train";

export const activeTab = signal<Tab>("variables");
/** On a narrow screen, the sidebar is a drawer. */
export const isDrawerOpen = signal(false);

const all = signal<OpenCheckpoint[]>([]);
/** The one in the Variables tab. */
export const current = signal<OpenCheckpoint | undefined>(undefined);

/** A library entry that is only being looked at has its row in the library, and needs no card. */
function isOnlyViewed(open: OpenCheckpoint): boolean {
  return !open.canUndo.value && !open.canRedo.value && entries.value.some(({ id }) => id === open.entry?.id);
}

/** The cards under "Opened". */
export const opened = computed(() => all.value.filter((open) => !isOnlyViewed(open)));

addEventListener("beforeunload", (event) => {
  if (opened.value.some(hasUnsavedEdits)) event.preventDefault();
});

export function showTab(tab: Tab): void {
  batch(() => {
    activeTab.value = tab;
    isDrawerOpen.value = false;
  });
}

export function addOpen(open: OpenCheckpoint): void {
  if (!all.value.includes(open)) all.value = [...all.value, open];
}

export function showOpen(open: OpenCheckpoint): OpenCheckpoint {
  batch(() => {
    all.value = all.value.filter((other) => other === open || !isOnlyViewed(other));
    addOpen(open);
    current.value = open;
    showTab("variables");
  });
  return open;
}

export function closeOpen(open: OpenCheckpoint): void {
  batch(() => {
    all.value = all.value.filter((other) => other !== open);
    if (current.value === open) current.value = opened.value.at(-1);
  });
}

/** Gives it a card, and shows it in the Variables tab. */
export function showCheckpoint(checkpoint: Checkpoint, name = checkpoint.name): OpenCheckpoint {
  return showOpen(new OpenCheckpoint(checkpoint, name));
}

/** With progress. A failure is shown, and gives undefined. */
export function loadEntry(entry: LibraryEntry): Promise<Checkpoint | undefined> {
  return attempt(`Loading ${entry.name}`, (task) => library.load(entry.id, task));
}

let wantedEntry: string | undefined;

/** Shows a library entry in the Variables tab. */
export async function showEntry(entry: LibraryEntry): Promise<OpenCheckpoint | undefined> {
  wantedEntry = entry.id;
  const checkpoint = await loadEntry(entry);
  if (!checkpoint || wantedEntry !== entry.id) return undefined;
  return showOpen(new OpenCheckpoint(checkpoint, entry.name, entry));
}
