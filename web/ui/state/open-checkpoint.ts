// A checkpoint that is open in the page, with its edits and what the user has ticked in it.
import { batch, computed, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import type { Checkpoint, Examination, LibraryEntry, ListQuery, Parent, Problem } from "../../api";
import { isNotice } from "./problems";

/** New names by old ones. */
type Renames = ReadonlyMap<string, string>;

interface Version {
  checkpoint: Checkpoint;
  /** What a full read found, once "Check" has run. */
  checked?: Examination;
  /** What reading single variables has found so far. */
  noticed: Problem[];
  /** By the edit that led here. */
  renames?: Renames;
  /** What was ticked when this version last showed. */
  ticked?: ReadonlySet<string>;
}

const follow = (names: ReadonlySet<string>, renames: Renames) => [...names].map((name) => renames.get(name) ?? name);
const reversed = (renames: Renames): Renames => new Map([...renames].map(([from, to]) => [to, from]));

let lastId = 0;

export class OpenCheckpoint {
  readonly id = `open-${++lastId}`;
  readonly name: string;
  /** The library entry that it was loaded from. */
  readonly entry: LibraryEntry | undefined;
  /** As opened, before any edit. */
  readonly original: Checkpoint;

  private readonly versions = signal<Version[]>([]);
  private readonly position = signal(0);
  private readonly version = computed(() => this.versions.value[this.position.value] as Version);

  /** With the edits so far. */
  readonly checkpoint = computed(() => this.version.value.checkpoint);
  readonly canUndo = computed(() => this.position.value > 0);
  readonly canRedo = computed(() => this.position.value < this.versions.value.length - 1);
  /** The library entry that holds just what shows: none once there are edits. */
  readonly unchangedEntry = computed(() => (this.canUndo.value ? undefined : this.entry));
  readonly checked = computed(() => this.version.value.checked);
  private readonly reported = computed(() => {
    const { checkpoint, checked, noticed } = this.version.value;
    const all = [...checkpoint.problems, ...(checked?.problems ?? []), ...noticed];
    return [...new Map(all.map((problem) => [`${problem.variable}\n${problem.message}`, problem])).values()];
  });
  readonly problems = computed(() => this.reported.value.filter((problem) => !isNotice(problem)));
  /** What is no damage, but must not go unsaid: bytes that no variable uses, for one. */
  readonly notices = computed(() => this.reported.value.filter(isNotice));
  /** The grave ones among Check's findings about the model. */
  readonly damage = computed(() => this.checked.value?.findings.filter(({ severity }) => severity === "damage") ?? []);
  /** The names of the variables that are damaged, or that a problem is about. */
  readonly troubled = computed(() => {
    const named = new Set(this.problems.value.map(({ variable }) => variable));
    for (const { variable } of this.damage.value) named.add(variable);
    const variables = this.checkpoint.value.variables.filter(({ name, damage }) => damage || named.has(name));
    return new Set(variables.map(({ name }) => name));
  });
  readonly variablesByName = computed(() => new Map(this.checkpoint.value.variables.map((one) => [one.name, one])));

  readonly ticked = signal<ReadonlySet<string>>(new Set());
  private readonly tracked: Signal<ReadonlySet<string>>[] = [];
  readonly query = signal<ListQuery>({});
  /** The ids of the rows that the user has folded, or unfolded if they start folded, as repeated blocks do. */
  readonly collapsed = signal<ReadonlySet<string>>(new Set());
  /** The name of the variable in the inspector. */
  readonly inspected = signal<string | undefined>(undefined);
  /** The element of that variable to show, if one was asked for. */
  readonly inspectedAt = signal<number[] | undefined>(undefined);
  /** Whether what Check found shows in place of the table. */
  readonly showsHealth = signal(false);
  /** On a narrow screen the inspector covers the table, and shows only when asked for. */
  readonly isInspectorRaised = signal(false);
  /** For a sample: what to try with it. */
  readonly hint = signal<string | undefined>(undefined);

  constructor(checkpoint: Checkpoint, name: string, entry?: LibraryEntry) {
    this.name = name;
    this.entry = entry;
    this.original = checkpoint;
    this.versions.value = [{ checkpoint, noticed: [] }];
  }

  edit(checkpoint: Checkpoint, renames?: Renames): void {
    batch(() => {
      const earlier = this.versions.value.slice(0, this.position.value + 1);
      this.versions.value = [...earlier, { checkpoint, noticed: [], renames }];
      this.moveBy(1);
    });
  }

  /** These variables' names, as renames and their undoing change them. */
  track(names: ReadonlySet<string>): ReadonlySignal<ReadonlySet<string>> {
    const tracked = signal(names);
    this.tracked.push(tracked);
    return tracked;
  }

  undo(): void {
    if (this.canUndo.value) this.moveBy(-1);
  }

  redo(): void {
    if (this.canRedo.value) this.moveBy(1);
  }

  /** The ticked variables, or all of them if none is ticked. */
  async selection(): Promise<Checkpoint> {
    const checkpoint = this.checkpoint.value;
    const ticked = this.ticked.value;
    if (ticked.size === 0 || ticked.size === checkpoint.variables.length) return checkpoint;
    return checkpoint.select(checkpoint.variables.map(({ name }) => name).filter((name) => ticked.has(name)));
  }

  /** Shows a variable in the inspector, or with no name the checkpoint as a whole. */
  inspect(name?: string, at?: number[]): void {
    batch(() => {
      this.inspected.value = name;
      this.inspectedAt.value = at;
      this.isInspectorRaised.value = true;
    });
  }

  /** The origin to record for something saved from this. */
  asParent(): Parent {
    return { name: this.name, entry: this.entry?.id, step: this.entry?.run?.step };
  }

  recordCheck(of: Checkpoint, checked: Examination): void {
    this.amend(of, (version) => ({ ...version, checked }));
  }

  notice(of: Checkpoint, problem: Problem): void {
    this.amend(of, (version) => ({ ...version, noticed: [...version.noticed, problem] }));
  }

  private amend(of: Checkpoint, change: (version: Version) => Version): void {
    this.versions.value = this.versions.value.map((version) => (version.checkpoint === of ? change(version) : version));
  }

  private moveBy(step: 1 | -1): void {
    batch(() => {
      const left = this.version.value;
      this.amend(left.checkpoint, (version) => ({ ...version, ticked: this.ticked.value }));
      this.position.value += step;
      const reached = this.version.value;
      const renames = step > 0 ? (reached.renames ?? new Map()) : reversed(left.renames ?? new Map());
      for (const names of this.tracked) names.value = new Set(follow(names.value, renames));
      this.inspectedAt.value = undefined;
      const inspected = this.inspected.value;
      this.inspected.value = inspected && (renames.get(inspected) ?? inspected);

      const ticked = follow(this.ticked.value, renames).filter((name) => this.variablesByName.value.has(name));
      // An edit that used up the ticks, as Remove does, gives them back when it is undone.
      this.ticked.value = ticked.length === 0 && step < 0 && reached.ticked ? reached.ticked : new Set(ticked);
    });
  }
}
