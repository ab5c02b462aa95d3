// Two checkpoints, variable by variable, the largest change first.
import "./compare.css";
import { signal } from "@preact/signals";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { compare, type Difference } from "../../api";
import {
  Badge,
  Button,
  Chip,
  type Column,
  formatNumber,
  IconButton,
  LongTable,
  Placeholder,
  SelectField,
  TaskStatus,
  type Tone,
  useTask,
} from "../kit";
import { pickAndOpen, sources } from "../state";

type Status = Difference["status"];

const STATUSES: Record<Status, { label: string; tone?: Tone }> = {
  changed: { label: "Changed", tone: "warn" },
  shape: { label: "Other shape", tone: "bad" },
  "only-a": { label: "Only in A", tone: "info" },
  "only-b": { label: "Only in B", tone: "info" },
  same: { label: "Same" },
};

const COLUMNS: Column<Difference>[] = [
  { title: "Variable", width: "minmax(160px, 3fr)", cell: ({ name }) => name },
  {
    title: "Status",
    width: "96px",
    cell: ({ status }) => <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>,
  },
  { title: "Largest difference", width: "116px", right: true, cell: ({ maxAbsDiff }) => formatNumber(maxAbsDiff) },
  { title: "Relative", width: "80px", right: true, cell: ({ relativeDiff }) => formatNumber(relativeDiff, 3) },
  { title: "In A", width: "minmax(110px, 1fr)", cell: ({ a }) => a ?? "–" },
  { title: "In B", width: "minmax(110px, 1fr)", cell: ({ b }) => b ?? "–" },
];
const NOTES: Column<Difference> = { title: "Note", width: "minmax(260px, 2fr)", cell: ({ note }) => note };

/** The ids of A and B. */
const chosen = signal<[string, string]>(["", ""]);

function choose(a: string, b: string): void {
  chosen.value = [a, b];
}

function Differences({ all }: { all: Difference[] }) {
  const [only, setOnly] = useState<Status>();
  const counts = useMemo(() => {
    const tally = new Map<string, number>();
    for (const { status } of all) tally.set(status, (tally.get(status) ?? 0) + 1);
    return tally;
  }, [all]);
  const items = useMemo(() => (only ? all.filter(({ status }) => status === only) : all), [all, only]);
  const columns = all.some(({ note }) => note) ? [...COLUMNS, NOTES] : COLUMNS;
  return (
    <>
      <div class="row compare-counts">
        {(Object.keys(STATUSES) as Status[])
          .filter((status) => counts.has(status))
          .map((status) => (
            <Chip
              key={status}
              label={STATUSES[status].label}
              count={counts.get(status) ?? 0}
              isOn={only === status}
              onToggle={() => setOnly(only === status ? undefined : status)}
            />
          ))}
        <span class="muted small" role="status">
          {counts.get("same") === all.length
            ? "Every variable is the same in both."
            : "Relative is the norm of the difference over the larger of the two norms."}
        </span>
      </div>
      <LongTable label="Differences" columns={columns} items={items} />
    </>
  );
}

export function CompareTab() {
  const all = sources.value;
  const [a, b] = chosen.value.map((id) => all.find((source) => source.id === id));
  // Fills an empty side when the tab opens or the list grows; not as autosaves replace one another.
  useLayoutEffect(() => {
    const [first, second] = all.filter((source) => source !== a && source !== b);
    choose((a ?? first)?.id ?? "", (b ?? (a ? first : second))?.id ?? "");
  }, [all.length]);
  const task = useTask(
    (options) => a && b && Promise.all([a.load(options), b.load(options)]).then((pair) => compare(...pair, options)),
    [a?.identity, b?.identity],
  );
  const options = [
    { value: "", label: "Choose…", disabled: true },
    ...all.map(({ id, label }) => ({ value: id, label })),
  ];
  const [idA, idB] = [a?.id ?? "", b?.id ?? ""];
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
      {task.value && <Differences all={task.value} />}
      {!(a && b) && (
        <Placeholder icon="compare" title="Compare two checkpoints">
          <p>See which variables changed, and by how much. They can be of different formats, opened or saved here.</p>
          <Button icon="file" onClick={() => pickAndOpen()}>
            Choose files
          </Button>
        </Placeholder>
      )}
    </>
  );
}
