// Cuts a checkpoint down to what the user wants restored, under the names that the model has.
import type { Checkpoint, Variable, WeightLayout } from "../../../api";

export interface Selection {
  /** Variables of the source to leave out, by their names in it. */
  unticked: ReadonlySet<string>;
  scope: { from: string; to: string };
  /** Single variables, renamed after the scope. */
  matches: { from: string; to: string }[];
  layout: WeightLayout;
}

export const EVERYTHING: Selection = { unticked: new Set(), scope: { from: "", to: "" }, matches: [], layout: "auto" };

export const isRestorable = ({ role }: Variable): boolean => role === "weight" || role === "buffer";

export async function applySelection(source: Checkpoint, { unticked, scope, matches }: Selection): Promise<Checkpoint> {
  // A slot goes with its weight.
  const wanted = source.variables.filter(({ name, owner }) => !unticked.has(owner ?? name));
  let part = unticked.size > 0 ? await source.select(wanted.map(({ name }) => name)) : source;
  const isInScope = ({ name }: Variable) => name.startsWith(scope.from);
  if (scope.from !== scope.to && part.variables.some(isInScope)) part = await part.rename(scope.from, scope.to);
  for (const match of matches) {
    if (part.variables.some(({ name }) => name === match.from)) part = await part.rename({ syntax: "exact", ...match });
  }
  return part;
}
