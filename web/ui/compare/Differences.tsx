// The outcome of a comparison, narrowed by name and by status.
import { useMemo, useState } from "preact/hooks";
import type { Difference } from "../../api";
import { Badge, Chip, type Column, formatNumber, LongTable, Select, type Tone } from "../kit";

type Status = Difference["status"];

const STATUSES: Record<Status, { label: string; tone?: Tone }> = {
  changed: { label: "Changed", tone: "warn" },
  shape: { label: "Other shape", tone: "bad" },
  "only-a": { label: "Only in A", tone: "info" },
  "only-b": { label: "Only in B", tone: "info" },
  same: { label: "Same" },
};

const MEASURES = [
  { value: "maxAbsDiff", label: "By largest difference" },
  { value: "relativeDiff", label: "By relative difference" },
] as const;
type Measure = (typeof MEASURES)[number]["value"];

export type Labelled = Difference & { label: string };

interface Props {
  all: Labelled[];
  onInspect: (difference: Difference) => void;
}

const spaced = (dtypeAndShape?: string) => dtypeAndShape?.replace(" ", " · ") ?? "–";

function columnsFor({ all, onInspect }: Props): Column<Labelled>[] {
  const name = (row: Labelled) => (
    <button type="button" class="link compare-name truncate" title={row.name} onClick={() => onInspect(row)}>
      {row.label}
    </button>
  );
  const status = (row: Labelled) => <Badge tone={STATUSES[row.status].tone}>{STATUSES[row.status].label}</Badge>;
  const change = (measure: Measure) => {
    const largest = all.reduce(
      (most, row) => Math.max(most, Number.isFinite(row[measure]) ? Number(row[measure]) : 0),
      0,
    );
    return ({ [measure]: value }: Labelled) =>
      value ? (
        <span class="compare-change" style={{ "--share": `${Math.min(100, (100 * value) / largest)}%` }}>
          {formatNumber(value, 3)}
        </span>
      ) : (
        formatNumber(value)
      );
  };
  const notes: Column<Labelled> = { title: "Note", width: "minmax(260px, 2fr)", cell: ({ note }) => note };
  return [
    { title: "Variable", width: "minmax(150px, 2.4fr)", cell: name },
    { title: "Status", width: "96px", cell: status },
    { title: "Largest difference", width: "minmax(120px, 1fr)", cell: change("maxAbsDiff") },
    { title: "Relative difference", width: "minmax(120px, 1fr)", cell: change("relativeDiff") },
    { title: "In A", width: "minmax(110px, 1fr)", right: true, cell: ({ a }) => spaced(a) },
    { title: "In B", width: "minmax(110px, 1fr)", right: true, cell: ({ b }) => spaced(b) },
    ...(all.some(({ note }) => note) ? [notes] : []),
  ];
}

function adviceFor(counts: Map<Status, number>): string {
  if (counts.size === 1 && counts.has("same")) return "Every variable is the same in both.";
  if (counts.has("changed")) return "Relative is the norm of the difference over the larger of the two norms.";
  return counts.has("same") || counts.has("shape") ? "" : "They share no names. Rename one side to line them up.";
}

export function Differences({ all, onInspect }: Props) {
  const [only, setOnly] = useState<Status>();
  const [filter, setFilter] = useState("");
  const [measure, setMeasure] = useState<Measure>("maxAbsDiff");
  const counts = useMemo(() => {
    const tally = new Map<Status, number>();
    for (const { status } of all) tally.set(status, (tally.get(status) ?? 0) + 1);
    return tally;
  }, [all]);
  const items = useMemo(() => {
    const wanted = filter.toLowerCase();
    const matches = ({ name, label }: Labelled) => `${name}\n${label}`.toLowerCase().includes(wanted);
    const shown = all.filter((row) => (!only || row.status === only) && matches(row));
    // They come sorted by the largest difference.
    return measure === "maxAbsDiff" ? shown : shown.sort((a, b) => (b.relativeDiff || 0) - (a.relativeDiff || 0));
  }, [all, only, filter, measure]);
  const columns = useMemo(() => columnsFor({ all, onInspect }), [all, onInspect]);
  return (
    <>
      <div class="row compare-counts">
        <input
          type="text"
          aria-label="Filter by name"
          placeholder="Filter by name"
          autocapitalize="off"
          spellcheck={false}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        {counts.has("changed") && <Select label="Sort" value={measure} options={MEASURES} onChange={setMeasure} />}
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
          {adviceFor(counts)}
        </span>
      </div>
      <LongTable label="Differences" columns={columns} items={items} />
    </>
  );
}
