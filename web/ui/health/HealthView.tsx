// What Check found in the model: its findings, the scale of each layer, and figures for every variable.
import "./health.css";
import { useMemo, useState } from "preact/hooks";
import type { Examination, Figures, Finding } from "../../api";
import { Badge, type Column, formatCount, formatNumber, formatPercent, LongTable, type Sorting } from "../kit";
import type { OpenCheckpoint } from "../state";
import { ScaleChart } from "./ScaleChart";

const MOST_FINDINGS = 200;

type Labelled = Figures & { label: string; depth: number };

function Findings({ open, findings }: { open: OpenCheckpoint; findings: Finding[] }) {
  if (findings.length === 0) return null;
  return (
    <ul class="plain-list findings" aria-label="Findings" tabIndex={0}>
      {findings.slice(0, MOST_FINDINGS).map((finding) => (
        <li key={finding}>
          {finding.severity === "damage" ? <Badge tone="bad">Damage</Badge> : <Badge>Remark</Badge>}
          <span>{finding.message}</span>
          <button type="button" class="link" onClick={() => open.inspect(finding.variable, finding.index)}>
            Show
          </button>
        </li>
      ))}
      {findings.length > MOST_FINDINGS && <p class="muted">And {formatCount(findings.length - MOST_FINDINGS)} more.</p>}
    </ul>
  );
}

function SmallHistogram({ counts }: { counts: number[] }) {
  const tallest = Math.max(...counts);
  const bars = counts.map((count, at) => `M${at} 1v${-count / tallest}h0.85V1z`);
  return (
    <svg
      class="small-histogram"
      role="img"
      aria-label="Histogram"
      viewBox={`0 0 ${counts.length} 1`}
      preserveAspectRatio="none"
    >
      <path d={bars.join("")} />
    </svg>
  );
}

function columnsFor(open: OpenCheckpoint): Column<Labelled>[] {
  const name = (row: Labelled) => (
    <button type="button" class="link row-name truncate" title={row.label} onClick={() => open.inspect(row.name)}>
      {row.label}
    </button>
  );
  const figure = (title: string, field: "std" | "largest" | "zeroShare", format: (value: number) => string) => ({
    title,
    width: "92px",
    right: true,
    cell: (row: Labelled) => format(row[field]),
    compare: (a: Labelled, b: Labelled) => b[field] - a[field],
  });
  const short = (value: number) => formatNumber(value, 3);
  return [
    {
      title: "Variable",
      width: "minmax(150px, 1fr)",
      cell: name,
      compare: (a, b) => a.depth - b.depth,
    },
    figure("Deviation", "std", short),
    figure("Largest", "largest", short),
    figure("Zeros", "zeroShare", formatPercent),
    { title: "Histogram", width: "72px", cell: ({ histogram }) => <SmallHistogram counts={histogram} /> },
  ];
}

export function HealthView({ open, examination }: { open: OpenCheckpoint; examination: Examination }) {
  const { findings, figures } = examination;
  const variables = open.variablesByName.value;
  const [sorting, setSorting] = useState<Sorting>({ column: 0, isReversed: false });
  const columns = useMemo(() => columnsFor(open), [open]);
  const rows = useMemo(
    () => figures.map((row, depth) => ({ ...row, depth, label: variables.get(row.name)?.label ?? row.name })),
    [figures],
  );
  const layers = useMemo(() => {
    const isLayer = ({ name, typical }: Labelled) => {
      const variable = variables.get(name);
      return typical > 0 && variable?.role === "weight" && variable.shape.length > 1;
    };
    return rows.filter(isLayer);
  }, [rows]);
  const damaged = useMemo(
    () => new Set(findings.filter(({ severity }) => severity === "damage").map(({ variable }) => variable)),
    [findings],
  );
  return (
    <>
      <div class="health">
        <Findings open={open} findings={findings} />
        <ScaleChart layers={layers} damaged={damaged} onSelect={(name) => open.inspect(name)} />
      </div>
      <LongTable
        label="Figures"
        columns={columns}
        items={rows}
        sorting={sorting}
        onSort={setSorting}
        toneOf={({ name }) => (damaged.has(name) ? "bad" : undefined)}
      />
    </>
  );
}
