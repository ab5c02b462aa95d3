// Ticking variables from outside the table, which then scrolls to them.
import { batch, signal } from "@preact/signals";
import type { OpenCheckpoint } from "../state";
import { withMembers } from "./tree";

/** The variable that the table should bring into view next. */
export const sought = signal<string | undefined>(undefined);

/** With Shift, Ctrl or Command held, they are added to what is ticked. */
export function selectVariables(open: OpenCheckpoint, names: string[], click: MouseEvent): void {
  const isAdding = click.shiftKey || click.ctrlKey || click.metaKey;
  batch(() => {
    open.ticked.value = withMembers(isAdding ? open.ticked.value : new Set(), names, true);
    open.showsHealth.value = false;
    sought.value = names[0];
  });
}
