// Folding and ticking, over the flat rows of a listing.
import type { Row, Variable } from "../../api";

export class Tree {
  readonly rows: Row[];
  private readonly variables: Variable[];

  constructor(rows: Row[], variables: Variable[]) {
    this.rows = rows;
    this.variables = variables;
  }

  row(index: number): Row {
    return this.rows[index] as Row;
  }

  variable(index: number): Variable | undefined {
    const position = this.rows[index]?.variable;
    return position === undefined ? undefined : this.variables[position];
  }

  hasChildren(index: number): boolean {
    return this.row(index).end > index + 1;
  }

  parentOf(index: number): number {
    return this.rows.findLastIndex((row, other) => other < index && row.end > index);
  }

  /** A repeated block starts folded, and any other row unfolded. `toggled` has those that are no longer so. */
  isFolded(index: number, toggled: ReadonlySet<string>): boolean {
    const { id, repeats } = this.row(index);
    return toggled.has(id) === (repeats === undefined);
  }

  /** `toggled`, changed so that these rows are folded, or unfolded. */
  withFolded(toggled: ReadonlySet<string>, indices: number[], isFolded: boolean): Set<string> {
    const next = new Set(toggled);
    for (const index of indices.filter((index) => this.isFolded(index, toggled) !== isFolded)) {
      if (!next.delete(this.row(index).id)) next.add(this.row(index).id);
    }
    return next;
  }

  /** The rows that hold this one, the outermost first. */
  ancestorsOf(index: number): number[] {
    const parent = this.parentOf(index);
    return parent < 0 ? [] : [...this.ancestorsOf(parent), parent];
  }

  /** The rows that no folded row hides. */
  visible(toggled: ReadonlySet<string>): number[] {
    const indices = [];
    for (let index = 0; index < this.rows.length; ) {
      indices.push(index);
      index = this.isFolded(index, toggled) ? this.row(index).end : index + 1;
    }
    return indices;
  }

  /** The rows that a tick covers. A weight is ticked without its slots, which few exports want. */
  reach(index: number): [start: number, end: number] {
    return [index, this.variable(index) ? index + 1 : this.row(index).end];
  }

  names(start: number, end: number): string[] {
    const names = [];
    for (let index = start; index < end; index++) {
      const variable = this.variable(index);
      if (variable) names.push(variable.name);
    }
    return names;
  }

  /** Gives a function that tells at once whether a range of rows is ticked. */
  tickStates(ticked: ReadonlySet<string>): (start: number, end: number) => boolean | "mixed" {
    const on = new Uint32Array(this.rows.length + 1);
    const off = new Uint32Array(this.rows.length + 1);
    for (let index = 0; index < this.rows.length; index++) {
      const variable = this.variable(index);
      const isTicked = variable && ticked.has(variable.name);
      on[index + 1] = (on[index] ?? 0) + Number(isTicked === true);
      off[index + 1] = (off[index] ?? 0) + Number(isTicked === false);
    }
    return (start, end) => on[end] !== on[start] && (off[end] === off[start] || "mixed");
  }
}

/** A copy of the set with these in it, or out of it. */
export function withMembers(set: ReadonlySet<string>, members: string[], isIn: boolean): Set<string> {
  const next = new Set(set);
  for (const member of members) {
    if (isIn) next.add(member);
    else next.delete(member);
  }
  return next;
}
