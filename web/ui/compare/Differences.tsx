// The outcome of a comparison, the weights first, narrowed by name, role and status.
import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { Difference, Role } from "../../api";
import { Badge, Chip, type Column, formatNumber, LongTable, Select, type Tone } from "../kit";
import { ROLE_GROUPS } from "../variables/FilterBar";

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
  /** Shows where the values differ. */
  onShow: (difference: Labelled) => void;
}

interface Choices {
  status?: Status;
  /** The label of a group of roles, or "" for all. */
  roles: string;
  filter: string;
  measure: Measure;
}

/** They outlive the tab. */
const choices = signal<Choices>({ roles: "", filter: "", measure: "maxAbsDiff" });

function choose(changes: Partial<Choices>): void {
  choices.value = { ...choices.value, ...changes };
}

const groupOf = (role: Role) => ROLE_GROUPS.findIndex(({ roles }) => roles.includes(role));

const spaced = (dtypeAndShape?: string) => dtypeAndShape?.replace(" ", " · ") ?? "–";

function columnsFor({ all, onInspect, onShow }: Props): Column<Labelled>[] {
  const name = (row: Labelled) => (
    <button type="button" class="link row-name truncate" title={row.name} onClick={() => onInspect(row)}>
      {row.label}
    </button>
  );
  const status = (row: Labelled) => <Badge tone={STATUSES[row.status].tone}>{STATUSES[row.status].label}</Badge>;
  const change = (measure: Measure) => {
    // Each group of roles has a scale of its own, or a step counter would flatten every other bar.
    const largest = ROLE_GROUPS.map(() => 0);
    for (const { role, [measure]: value = 0 } of all) {
      if (Number.isFinite(value)) largest[groupOf(role)] = Math.max(largest[groupOf(role)] ?? 0, value);
    }
    return (row: Labelled) => {
      const value = row[measure];
      if (!value) return formatNumber(value);
      const share = Math.min(100, (100 * value) / (largest[groupOf(row.role)] ?? value));
      return (
        <button
          type="button"
          class="compare-change"
          title="Show where they differ"
          style={{ "--share": `${share}%` }}
          onClick={() => onShow(row)}
        >
          {formatNumber(value, 3)}
        </button>
      );
    };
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
  if (counts.has("changed"))
    return "Click a row to see where it differs. Relative is its norm over the larger of the two norms.";
  return counts.has("same") || counts.has("shape") ? "" : "They share no names. Rename one side to line them up.";
}

export function Differences({ all, onInspect, onShow }: Props) {
  const { filter, measure } = choices.value;
  const counts = useMemo(() => {
    const tally = new Map<Status, number>();
    for (const { status } of all) tally.set(status, (tally.get(status) ?? 0) + 1);
    return tally;
  }, [all]);
  const groups = useMemo(() => ROLE_GROUPS.filter(({ roles }) => all.some(({ role }) => roles.includes(role))), [all]);
  // A choice made for another pair may not be on offer for this one.
  const only = choices.value.status && counts.has(choices.value.status) ? choices.value.status : undefined;
  const group = groups.find(({ label }) => label === choices.value.roles);
  const items = useMemo(() => {
    const wanted = filter.toLowerCase();
    const matches = ({ name, label }: Labelled) => `${name}\n${label}`.toLowerCase().includes(wanted);
    const isChosen = ({ status, role }: Labelled) =>
      (!only || status === only) && (!group || group.roles.includes(role));
    // They come sorted by status and by the largest difference, which a stable sort keeps within each group.
    const relative = ({ relativeDiff = 0 }: Labelled) => (measure === "relativeDiff" ? relativeDiff : 0);
    const rank = ({ status, role }: Labelled) => groupOf(role) + (status === "same" ? ROLE_GROUPS.length : 0);
    const shown = all.filter((row) => isChosen(row) && matches(row));
    return shown.sort((a, b) => rank(a) - rank(b) || relative(b) - relative(a) || 0);
  }, [all, only, group, filter, measure]);
  const columns = useMemo(() => columnsFor({ all, onInspect, onShow }), [all, onInspect, onShow]);
  const activate = (row: Labelled) => (row.maxAbsDiff ? onShow(row) : onInspect(row));
  const roleOptions = [{ value: "", label: "Every role" }, ...groups.map(({ label }) => ({ value: label, label }))];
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
          onInput={(event) => choose({ filter: event.currentTarget.value })}
        />
        {counts.has("changed") && (
          <Select label="Sort" value={measure} options={MEASURES} onChange={(measure) => choose({ measure })} />
        )}
        {groups.length > 1 && (
          <Select
            label="Role"
            value={group?.label ?? ""}
            options={roleOptions}
            onChange={(roles) => choose({ roles })}
          />
        )}
        {(Object.keys(STATUSES) as Status[])
          .filter((status) => counts.has(status))
          .map((status) => (
            <Chip
              key={status}
              label={STATUSES[status].label}
              count={counts.get(status) ?? 0}
              isOn={only === status}
              onToggle={() => choose({ status: only === status ? undefined : status })}
            />
          ))}
        <span class="muted small" role="status">
          {adviceFor(counts)}
        </span>
      </div>
      <LongTable label="Differences" columns={columns} items={items} onActivate={activate} />
    </>
  );
}
