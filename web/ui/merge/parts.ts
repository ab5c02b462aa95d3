// The checkpoints that are being merged, and how the user has settled their collisions.
import { batch, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import type { Checkpoint } from "../../api";
import { attempt, toast } from "../kit";
import { activeTab, type OpenCheckpoint, opened, showTab, sources } from "../state";

/** The card that a part came from, whose later edits it follows. */
interface Origin {
  card: OpenCheckpoint;
  /** The card's checkpoint when the part was last taken from it. */
  version: Checkpoint;
  /** For a selection. */
  names?: ReadonlySignal<ReadonlySet<string>>;
}

export interface Part {
  name: string;
  checkpoint: Checkpoint;
  /** Goes before each of its names. */
  scope: string;
  /** Its share of an average, as typed. Empty stands for 1. */
  weight?: string;
  origin?: Origin;
}

const byName = (a: Part, b: Part) => a.name.localeCompare(b.name, "en", { numeric: true });

export type Resolution = number | "both";

export const mode = signal<"join" | "average">("join");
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

async function takeAgain(origin: Origin): Promise<void> {
  const version = origin.card.checkpoint.peek();
  const names = origin.names && [...origin.names.peek()].filter((name) => origin.card.variablesByName.peek().has(name));
  const checkpoint = await attempt("Updating the merge", async () => (names ? version.select(names) : version));
  if (!checkpoint || !parts.value.some((part) => part.origin === origin)) return;
  const update = (part: Part) =>
    part.origin === origin ? { ...part, checkpoint, origin: { ...origin, version } } : part;
  setParts(parts.value.map(update));
}

effect(() => {
  for (const { origin } of parts.value) {
    if (origin && origin.card.checkpoint.value !== origin.version) void untracked(() => takeAgain(origin));
  }
});

function wholeOf(card: OpenCheckpoint): Part {
  const checkpoint = card.checkpoint.value;
  return { name: card.name, checkpoint, scope: "", origin: { card, version: checkpoint } };
}

/** The first part leaves the user where they are, to go and fetch a second. */
function addPart(part: Part): void {
  const { name } = part;
  setParts([...parts.value, part]);
  if (parts.value.length > 1) showTab("merge");
  else if (activeTab.value !== "merge") {
    toast(`Added "${name}". Now add a second checkpoint.`, { action: { label: "Show", run: () => showTab("merge") } });
  }
}

export function addSelectionToMerge(card: OpenCheckpoint, selection: Checkpoint, name: string): void {
  const version = card.checkpoint.value;
  const names = selection === version ? undefined : card.track(new Set(selection.variables.map((one) => one.name)));
  addPart({ name, checkpoint: selection, scope: "", origin: { card, version, names } });
}

export async function addSourceToMerge(id: string): Promise<void> {
  const card = opened.value.find((candidate) => candidate.id === id);
  if (card) return addPart(wholeOf(card));
  const source = sources.value.find((candidate) => candidate.id === id);
  const checkpoint = source && (await attempt(`Loading ${source.name}`, source.load));
  if (checkpoint) addPart({ name: source.name, checkpoint, scope: "" });
}

export function addCardsToMerge(cards: OpenCheckpoint[]): void {
  const added = cards.map(wholeOf);
  if (added.length > 0) setParts([...parts.value, ...added.sort(byName)]);
}

export function startMerge(cards: OpenCheckpoint[]): void {
  mode.value = "join";
  setParts([]);
  addCardsToMerge(cards);
  showTab("merge");
}
