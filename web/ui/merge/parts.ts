// The checkpoints that are being merged, and how the user has settled their collisions.
import { batch, signal } from "@preact/signals";
import type { Checkpoint } from "../../api";
import { attempt, toast } from "../kit";
import { activeTab, type OpenCheckpoint, showTab, sources } from "../state";

export interface Part {
  name: string;
  checkpoint: Checkpoint;
  /** Goes before each of its names. */
  scope: string;
}

const byName = (a: Part, b: Part) => a.name.localeCompare(b.name, "en", { numeric: true });

export type Resolution = number | "both";

export const parts = signal<Part[]>([]);
/** By the colliding name. */
export const resolutions = signal<ReadonlyMap<string, Resolution>>(new Map());

/** Choices were made among the parts as they were, so they go: none may settle a collision that the user has not seen. */
export function setParts(next: Part[]): void {
  batch(() => {
    parts.value = next;
    resolutions.value = new Map();
  });
}

/** The first part leaves the user where they are, to go and fetch a second. */
export function addToMerge(checkpoint: Checkpoint, name: string): void {
  setParts([...parts.value, { checkpoint, name, scope: "" }]);
  if (parts.value.length > 1) showTab("merge");
  else if (activeTab.value !== "merge") {
    toast(`Added "${name}". Now add a second checkpoint.`, { action: { label: "Show", run: () => showTab("merge") } });
  }
}

export async function addSourceToMerge(id: string): Promise<void> {
  const source = sources.value.find((candidate) => candidate.id === id);
  const checkpoint = source && (await attempt(`Loading ${source.name}`, source.load));
  if (checkpoint) addToMerge(checkpoint, source.name);
}

export function addCardsToMerge(cards: OpenCheckpoint[]): void {
  const added = cards.map(({ name, checkpoint }) => ({ name, checkpoint: checkpoint.value, scope: "" }));
  if (added.length > 0) setParts([...parts.value, ...added.sort(byName)]);
}

export function startMerge(cards: OpenCheckpoint[]): void {
  setParts([]);
  addCardsToMerge(cards);
  showTab("merge");
}
