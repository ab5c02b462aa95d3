// What the model is and how that is known, where its bytes go, and how its layers connect.
import "./overview.css";
import { signal } from "@preact/signals";
import type { Checkpoint, OrderBasis, Overview as Told } from "../../api";
import { Button, formatBytes, formatCount, lazy, plural, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { seriesOf, showTimeline } from "../timeline/series";
import { ROLE_GROUPS, totalOf } from "../variables/FilterBar";
import { overviewOf } from "./overviews";
import { Treemap } from "./Treemap";

const GraphView = lazy(async () => (await import("./GraphView")).GraphView);

/** The reader of graphs is a download of its own, so the first graph is drawn only when it is asked for. */
const showsGraphs = signal(false);

const ORDERS: Record<OrderBasis, string> = {
  graph: "The variables are listed in the graph's order.",
  file: "The variables are listed as the file has them, which is usually the model's order.",
  names: "The order of the variables is guessed from their names.",
};

function Identity({ overview: { title, facts, basis, orderBasis } }: { overview: Told }) {
  return (
    <section class="stack tight" aria-label="Overview">
      <p class="overview-title breakable">
        {title && <strong>{title}, </strong>}
        {facts.join(", ")}
      </p>
      <p class="muted small breakable">
        {basis} {ORDERS[orderBasis]}
      </p>
    </section>
  );
}

function Shares({ checkpoint: { summary } }: { checkpoint: Checkpoint }) {
  const present = ROLE_GROUPS.filter(({ roles }) => totalOf(summary, roles, "count") > 0);
  return (
    <ul class="plain-list shares number">
      {present.map(({ label, roles }) => (
        <li key={label} data-role={roles[0]}>
          <span class="grow">{label}</span>
          <span class="muted">{plural(totalOf(summary, roles, "count"), "variable")}</span>
          <span>{formatBytes(totalOf(summary, roles, "bytes"))}</span>
        </li>
      ))}
    </ul>
  );
}

function Graph({ open }: { open: OpenCheckpoint }) {
  const isShown = showsGraphs.value;
  const toggle = () => {
    showsGraphs.value = !isShown;
  };
  return (
    <section class="stack tight" aria-label="Graph">
      <div class="inspector-heading">
        <h4 class="eyebrow">Graph</h4>
        <Button size="small" icon={isShown ? undefined : "layers"} onClick={toggle}>
          {isShown ? "Hide the graph" : "Draw the graph"}
        </Button>
      </div>
      {isShown && <GraphView open={open} />}
    </section>
  );
}

export function Overview({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const task = useTask(() => overviewOf(checkpoint), [checkpoint]);
  const overview = task.value;
  const series = seriesOf(open);
  return (
    <>
      {overview ? <Identity overview={overview} /> : <TaskStatus task={task} label="Reading" />}
      {series && (
        <div class="row">
          <Button size="small" icon="chart" onClick={() => showTimeline(series.ids)}>
            Timeline of {plural(series.ids.length, "checkpoint")}
          </Button>
        </div>
      )}
      <section class="stack tight">
        {checkpoint.summary.total.bytes > 0 && <Treemap open={open} />}
        <Shares checkpoint={checkpoint} />
        {overview && overview.parameters > 0 && (
          <p class="muted small">
            Parameters: {formatCount(overview.parameters)}, not counting buffers or optimizer state.
          </p>
        )}
      </section>
      {overview?.isDrawable && <Graph open={open} />}
    </>
  );
}
