// A variable's figures and histogram, from a read of all of it, which also tests its checksum.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Stats } from "../../api";
import { Badge, Checkbox, formatCount, formatNumber, formatPercent, Notice, plural, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import type { Subject } from "./VariableView";

const HEIGHT = 64;
const FEWEST_BINS = 12;
/** Characters. Longer figures take two rows. */
const MOST_IN_A_ROW = 34;

/** One choice for every variable. */
const isLogarithmic = signal(false);

type Bins = NonNullable<Stats["histogram"]>;

/** Joins neighbours until there are enough values in a bin to show a shape. */
function coarsened({ start, end, counts }: Bins): Bins {
  const total = counts.reduce((sum, count) => sum + count, 0);
  const joined = Math.max(1, Math.floor(counts.length / Math.max(FEWEST_BINS, 2 * Math.sqrt(total))));
  const wider = Array.from({ length: Math.ceil(counts.length / joined) }, (_, bin) =>
    counts.slice(bin * joined, (bin + 1) * joined).reduce((sum, count) => sum + count),
  );
  const added = (wider.length * joined - counts.length) / counts.length;
  return { start, end: end + (end * added - start * added), counts: wider };
}

function Histogram({ histogram: { start, end, counts } }: { histogram: Bins }) {
  const scaled = isLogarithmic.value ? Math.log1p : Number;
  const tallest = scaled(Math.max(...counts));
  const setLogarithmic = (value: boolean) => {
    isLogarithmic.value = value;
  };
  const edge = (bin: number) => formatNumber(start + (end / counts.length - start / counts.length) * bin);
  return (
    <figure class="histogram">
      <svg
        viewBox={`0 0 ${counts.length} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Histogram from ${formatNumber(start)} to ${formatNumber(end)}`}
      >
        {counts.map((count, bin) => {
          // A lone outlier must still show.
          const height = count && Math.max(1.5, (scaled(count) / tallest) * HEIGHT);
          return (
            <rect key={bin} x={bin + 0.08} width={0.84} y={HEIGHT - height} height={height}>
              <title>{`${edge(bin)} to ${edge(bin + 1)}: ${plural(count, "value")}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption class="scale-ends">
        <span>{formatNumber(start)}</span>
        <Checkbox label="Log counts" value={isLogarithmic.value} onChange={setLogarithmic} />
        <span>{formatNumber(end)}</span>
      </figcaption>
    </figure>
  );
}

type GoTo = (index: number[]) => void;

function BadCount({ count, first, onGoTo }: { count: number; first?: number[]; onGoTo: GoTo }) {
  if (count === 0) return <>0</>;
  return (
    <>
      <strong class="bad-count">{formatCount(count)}</strong>
      {first && first.length > 0 && (
        <button type="button" class="link small" onClick={() => onGoTo(first)}>
          first at [{first.join(", ")}]
        </button>
      )}
    </>
  );
}

const rounded = (value: number | null) => formatNumber(value, 5);

function Figures({ stats, onGoTo }: { stats: Stats; onGoTo: GoTo }) {
  const exact = (value: number | null) => <span title={String(value ?? "")}>{rounded(value)}</span>;
  const figures = {
    min: exact(stats.min),
    max: exact(stats.max),
    mean: exact(stats.mean),
    std: exact(stats.std),
    values: formatCount(stats.count),
    zeros: <span title={formatPercent(stats.zeros / stats.count)}>{formatCount(stats.zeros)}</span>,
    NaN: <BadCount count={stats.nan} first={stats.firstNan} onGoTo={onGoTo} />,
    infinite: <BadCount count={stats.inf} first={stats.firstInf} onGoTo={onGoTo} />,
  };
  const isLong = [stats.min, stats.max, stats.mean, stats.std].map(rounded).join("").length > MOST_IN_A_ROW;
  return (
    <dl class="figures number" data-long={isLong}>
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Statistics({ open, checkpoint, variable, onGoTo }: Subject & { open: OpenCheckpoint; onGoTo: GoTo }) {
  const task = useTask(
    (options) => checkpoint.stats(variable.name, { ...options, allowDamaged: true }),
    [checkpoint, variable],
  );
  const stats = task.value;
  const { error } = task;
  useEffect(() => {
    if (stats?.problem) open.notice(checkpoint, stats.problem);
    if (error?.code === "file-changed") open.notice(checkpoint, { file: open.name, ...error });
  }, [stats, error]);
  const hasFigures = variable.dtype !== "string" && variable.shape.length > 0;
  if (stats && !hasFigures && !stats.problem) return null;
  return (
    <section class="stack tight" aria-label="Statistics">
      <div class="inspector-heading">
        <h4 class="eyebrow">Statistics</h4>
        {stats?.checksum === "ok" && <Badge tone="good">checksum matches</Badge>}
      </div>
      <TaskStatus task={task} label="Reading" />
      {stats?.problem && <Notice tone="bad">{stats.problem.message}</Notice>}
      {stats && hasFigures && <Figures stats={stats} onGoTo={onGoTo} />}
      {stats?.histogram && stats.min !== stats.max && <Histogram histogram={coarsened(stats.histogram)} />}
    </section>
  );
}
