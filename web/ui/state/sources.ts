// Every checkpoint that the user can choose from: those that are open, then those in the library.
import { computed } from "@preact/signals";
import { type Checkpoint, type LibraryEntry, library, type Task } from "../../api";
import { formatCount } from "../kit";
import { entries } from "./stored";
import { opened, showEntry, showOpen } from "./workspace";

export interface Source {
  id: string;
  name: string;
  /** The name, with what tells it from others of that name. */
  label: string;
  /** The same for as long as `load` would give the same. */
  identity: unknown;
  load(task?: Task): Promise<Checkpoint>;
}

/** "mlp, step 600, best" */
export function entryLabel({ name, run, kind }: LibraryEntry): string {
  return [name, run && `step ${formatCount(run.step)}`, kind === "best" && "best"].filter(Boolean).join(", ");
}

export const sources = computed<Source[]>(() => {
  const all = [
    ...opened.value.map(({ id, name, checkpoint: { value }, canUndo }) => ({
      id,
      name,
      label: canUndo.value ? `${name} (edited)` : name,
      identity: value,
      load: async () => value,
    })),
    ...entries.value.map((entry) => ({
      id: entry.id,
      name: entry.name,
      label: `${entryLabel(entry)} (saved)`,
      identity: entry.id,
      load: (task?: Task) => library.load(entry.id, task),
    })),
  ];
  const uses = new Map<string, number>();
  return all.map((source) => {
    const use = (uses.get(source.label) ?? 0) + 1;
    uses.set(source.label, use);
    return use === 1 ? source : { ...source, label: `${source.label} #${use}` };
  });
});

/** Goes to a source's variable in the Variables tab. */
export async function inspectSource(id: string, variable: string, at?: number[]): Promise<void> {
  const card = opened.value.find((open) => open.id === id);
  const entry = entries.value.find((candidate) => candidate.id === id);
  (card ? showOpen(card) : entry && (await showEntry(entry)))?.inspect(variable, at);
}
