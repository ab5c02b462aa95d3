// Two checkpoints, variable by variable, the largest change first.
import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { type Checkpoint, compare, type Difference, differingPrefixes, type Prefixes, type Task } from "../../api";
import { Button, Checkbox, IconButton, Placeholder, SelectField, TaskStatus, useTask } from "../kit";
import { inspectSource, type OpenCheckpoint, pickAndOpen, type Source, sources } from "../state";
import { showDifference } from "./DifferenceDialog";
import { Differences, type Labelled } from "./Differences";

/** The ids of A and B. */
const chosen = signal<[string, string]>(["", ""]);

function choose(a: string, b: string): void {
  chosen.value = [a, b];
}

/** Of several steps the latest comes first, and is B. A single card is compared with what is there. */
export function choosePair([first, second]: OpenCheckpoint[]): void {
  const [a] = chosen.value;
  if (first && second) choose(second.id, first.id);
  else if (first && a && a !== first.id) choose(a, first.id);
}

interface Comparison {
  /** As compared: A may have been renamed. */
  pair: [Checkpoint, Checkpoint];
  rows: Labelled[];
  prefixes?: Prefixes;
  /** What the renamed variables are called in A itself. */
  namesInA: Map<string, string>;
}

const matchesPrefixes = signal(true);
/** The last comparison with what it was of, so that coming back to the tab reads nothing again. */
let last: { inputs: unknown[]; comparison: Comparison } | undefined;

async function compareSources(a: Source, b: Source, aligned: boolean, task: Task): Promise<Comparison> {
  const inputs = [a.identity, b.identity, aligned];
  if (last?.inputs.every((input, at) => input === inputs[at])) return last.comparison;
  const pair = await Promise.all([a.load(task), b.load(task)]);
  const prefixes = await differingPrefixes(...pair);
  const namesInA = new Map<string, string>();
  if (prefixes && aligned) {
    const rule = { syntax: "prefix", from: prefixes.a, to: prefixes.b } as const;
    const { changes } = await pair[0].previewRename(rule);
    // A name that A has already stays as it is.
    const only = changes.filter(({ clash }) => !clash).map(({ from }) => from);
    pair[0] = await pair[0].rename({ ...rule, only });
    for (const { from, to, clash } of changes) if (!clash) namesInA.set(to, from);
  }
  const labels = new Map(pair.flatMap(({ variables }) => variables.map(({ name, label }) => [name, label] as const)));
  const rows = (await compare(...pair, task)).map((row) => ({ ...row, label: labels.get(row.name) ?? row.name }));
  last = { inputs, comparison: { pair, rows, prefixes, namesInA } };
  return last.comparison;
}

const quoted = (prefix: string) => (prefix ? `"${prefix}"` : "no prefix");

export function Pair({ onOpened }: { onOpened: (cards: OpenCheckpoint[]) => void }) {
  const all = sources.value;
  const [a, b] = chosen.value.map((id) => all.find((source) => source.id === id));
  // Fills an empty side when the tab opens or the list grows; not as autosaves replace one another.
  useLayoutEffect(() => {
    const [first, second] = all.filter((source) => source !== a && source !== b);
    choose((a ?? first)?.id ?? "", (b ?? (a ? first : second))?.id ?? "");
  }, [all.length]);
  const aligned = matchesPrefixes.value;
  const task = useTask(
    (options) => a && b && compareSources(a, b, aligned, options),
    [a?.identity, b?.identity, aligned],
  );
  const comparison = task.value;
  const prefixes = a && b && task.latest?.prefixes;
  const options = [
    { value: "", label: "Choose…", disabled: true },
    ...all.map(({ id, label }) => ({ value: id, label })),
  ];
  const [idA, idB] = [a?.id ?? "", b?.id ?? ""];
  const inspect = ({ name, status }: Difference) =>
    status === "only-a" ? inspectSource(idA, comparison?.namesInA.get(name) ?? name) : inspectSource(idB, name);
  return (
    <>
      <div class="panel-head stack">
        <div class="compare-sides">
          <SelectField label="Checkpoint A" value={idA} options={options} onChange={(id) => choose(id, idB)} />
          <IconButton icon="compare" label="Swap A and B" onClick={() => choose(idB, idA)} />
          <SelectField label="Checkpoint B" value={idB} options={options} onChange={(id) => choose(idA, id)} />
        </div>
        {prefixes && (
          <Checkbox
            label={`Match ${quoted(prefixes.a)} in A with ${quoted(prefixes.b)} in B`}
            value={aligned}
            onChange={(next) => {
              matchesPrefixes.value = next;
            }}
          />
        )}
        <TaskStatus task={task} label="Comparing" />
      </div>
      {comparison && (
        <Differences
          all={comparison.rows}
          onInspect={inspect}
          onShow={({ name, label }) => showDifference(comparison.pair, name, label)}
        />
      )}
      {!(a && b) && (
        <Placeholder icon="compare" title="Compare two checkpoints">
          <p>See which variables changed, and by how much. They can be of different formats, opened or saved here.</p>
          <Button icon="file" onClick={() => pickAndOpen({ show: false }).then(onOpened)}>
            Choose files
          </Button>
        </Placeholder>
      )}
    </>
  );
}
