// Two checkpoints, variable by variable, the largest change first.
import "./compare.css";
import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { compare, type Difference, type Task } from "../../api";
import { Button, IconButton, Placeholder, SelectField, TaskStatus, useTask } from "../kit";
import { inspectSource, type OpenCheckpoint, pickAndOpen, type Source, sources } from "../state";
import { Differences, type Labelled } from "./Differences";

/** The ids of A and B. */
const chosen = signal<[string, string]>(["", ""]);

function choose(a: string, b: string): void {
  chosen.value = [a, b];
}

/** Of several steps the latest comes first, and is B. A single card is compared with what is there. */
export function compareCards([first, second]: OpenCheckpoint[]): void {
  const [a] = chosen.value;
  if (first && second) choose(second.id, first.id);
  else if (first && a && a !== first.id) choose(a, first.id);
}

async function compareSources(a: Source, b: Source, task: Task): Promise<Labelled[]> {
  const pair = await Promise.all([a.load(task), b.load(task)]);
  const labels = new Map(pair.flatMap(({ variables }) => variables.map(({ name, label }) => [name, label] as const)));
  return (await compare(...pair, task)).map((row) => ({ ...row, label: labels.get(row.name) ?? row.name }));
}

export function CompareTab() {
  const all = sources.value;
  const [a, b] = chosen.value.map((id) => all.find((source) => source.id === id));
  // Fills an empty side when the tab opens or the list grows; not as autosaves replace one another.
  useLayoutEffect(() => {
    const [first, second] = all.filter((source) => source !== a && source !== b);
    choose((a ?? first)?.id ?? "", (b ?? (a ? first : second))?.id ?? "");
  }, [all.length]);
  const task = useTask((options) => a && b && compareSources(a, b, options), [a?.identity, b?.identity]);
  const options = [
    { value: "", label: "Choose…", disabled: true },
    ...all.map(({ id, label }) => ({ value: id, label })),
  ];
  const [idA, idB] = [a?.id ?? "", b?.id ?? ""];
  const inspect = ({ name, status }: Difference) => inspectSource(status === "only-a" ? idA : idB, name);
  return (
    <>
      <div class="panel-head stack">
        <div class="compare-sides">
          <SelectField label="Checkpoint A" value={idA} options={options} onChange={(id) => choose(id, idB)} />
          <IconButton icon="compare" label="Swap A and B" onClick={() => choose(idB, idA)} />
          <SelectField label="Checkpoint B" value={idB} options={options} onChange={(id) => choose(idA, id)} />
        </div>
        <TaskStatus task={task} label="Comparing" />
      </div>
      {task.value && <Differences all={task.value} onInspect={inspect} />}
      {!(a && b) && (
        <Placeholder icon="compare" title="Compare two checkpoints">
          <p>See which variables changed, and by how much. They can be of different formats, opened or saved here.</p>
          <Button icon="file" onClick={() => pickAndOpen({ show: false }).then(compareCards)}>
            Choose files
          </Button>
        </Placeholder>
      )}
    </>
  );
}
