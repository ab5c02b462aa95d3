// Which checkpoints belong to one run, and which of them the timeline shows.
import { batch, computed, signal } from "@preact/signals";
import type { Checkpoint } from "../../api";
import { entries, type OpenCheckpoint, opened, showTab } from "../state";

export interface Series {
  label: string;
  /** Of sources. */
  ids: string[];
}

export const compareView = signal<"pair" | "timeline">("pair");
/** The ids of the sources that the user has chosen. Until then, the timeline follows the likeliest series. */
export const chosenIds = signal<string[] | undefined>(undefined);

const forms = new WeakMap<Checkpoint, string>();

/** The same for checkpoints whose weights have the same names and shapes. */
function formOf(checkpoint: Checkpoint): string {
  let form = forms.get(checkpoint);
  if (form === undefined) {
    const weights = checkpoint.variables.filter(({ role }) => role === "weight");
    form = JSON.stringify(weights.map(({ name, shape }) => `${name} ${shape}`).sort());
    forms.set(checkpoint, form);
  }
  return form;
}

function grouped<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[][] {
  const groups = new Map<unknown, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

/** Open checkpoints of one model, and then the library's saves of one run. */
export const allSeries = computed<Series[]>(() => {
  const cards = opened.value.filter(({ checkpoint }) => checkpoint.value.summary.roles.weight);
  const models = cards.length > 1 ? grouped(cards, ({ checkpoint }) => formOf(checkpoint.value)) : [];
  const saves = entries.value.filter(({ run }) => run).toReversed();
  // An automatic save and a best one are often of one step.
  const steps = grouped(saves, ({ run }) => `${run?.id} ${run?.step}`).flatMap((same) => same.slice(-1));
  const runs = grouped(steps, ({ run }) => run?.id);
  const idsOf = (members: { id: string }[]) => members.map(({ id }) => id);
  return [
    ...models.map((members) => ({ label: `Opened, like ${members[0]?.name}`, ids: idsOf(members) })),
    ...runs.map((members) => ({ label: `Saves of ${members[0]?.run?.name}`, ids: idsOf(members) })),
  ].filter(({ ids }) => ids.length > 1);
});

export function seriesOf({ id, entry }: OpenCheckpoint): Series | undefined {
  const runOf = (saved: string) => entries.value.find((other) => other.id === saved)?.run?.id;
  const isOwn = (member: string) => member === id || (entry?.run !== undefined && runOf(member) === entry.run.id);
  return allSeries.value.find(({ ids }) => ids.some(isOwn));
}

export function showTimeline(ids: string[]): void {
  batch(() => {
    chosenIds.value = ids;
    compareView.value = "timeline";
    showTab("compare");
  });
}

/** Adds newly opened checkpoints to those of their model, and shows them all. */
export function followCards([first, ...others]: OpenCheckpoint[]): void {
  if (first) showTimeline(seriesOf(first)?.ids ?? [first, ...others].map(({ id }) => id));
}
