// What must be seen from any tab: the job that is running, and the offer to continue one that was interrupted.
import "./strip.css";
import { type LibraryEntry, library } from "../../api";
import { attempt, Button, formatCount, formatNumber, Icon, IconButton } from "../kit";
import { activeTab, interrupted, running, showTab } from "../state";
import { formatDuration } from "./format";
import { forgetLeftOpen, leftOpen } from "./runs/left-open";
import type { Run } from "./runs/run";
import { activeRun, pending, runs } from "./runs/store";

const MOST_OFFERS = 2;

function Job({ run }: { run: Run }) {
  const { name } = run.identity.value;
  const pace = run.pace.value;
  const trouble = run.incidents.value.at(-1);
  const show = () => {
    activeRun.value = run;
    showTab("train");
  };
  return (
    <div class="run-strip" data-tone={trouble ? "warn" : "info"}>
      <Icon name={trouble ? "warn" : "chart"} />
      <strong class="truncate">{name}</strong>
      <span class="grow truncate number">
        {trouble?.message ?? `Step ${formatCount(run.status.value.step)}`}
        {!trouble &&
          pace &&
          run.isTraining.value &&
          `, loss ${formatNumber(pace.loss, 3)}, ${formatDuration(pace.secondsLeft)} left`}
      </span>
      {run.fraction.value !== undefined && <progress aria-label={`Training ${name}`} value={run.fraction.value} />}
      {run.isTraining.value && (
        <Button size="small" icon="pause" onClick={() => run.pause()}>
          Pause
        </Button>
      )}
      <Button size="small" onClick={show}>
        Show
      </Button>
    </div>
  );
}

function Offer({ entry, onContinue }: { entry: LibraryEntry; onContinue: (entry: LibraryEntry) => void }) {
  const { id, name = entry.name, step = 0, goal = 0 } = entry.run ?? {};
  const wasInterrupted = interrupted.value.includes(entry);
  const dismiss = () => {
    if (leftOpen.value?.run?.id === id) forgetLeftOpen();
    if (wasInterrupted) void attempt("Dismissing", () => library.dismissInterrupted(entry.id));
  };
  return (
    <div class="run-strip" data-tone="info">
      <Icon name="info" />
      <span class="grow breakable">
        <strong>{name}</strong> was {wasInterrupted ? "interrupted" : "left"} at step {formatCount(step)}
        {goal > step && ` of ${formatCount(goal)}`}.
      </span>
      <Button size="small" variant="primary" icon="play" onClick={() => onContinue(entry)}>
        Continue
      </Button>
      <IconButton icon="close" label={`Do not continue ${name}`} onClick={dismiss} />
    </div>
  );
}

export function Strips({ onContinue }: { onContinue: (entry: LibraryEntry) => void }) {
  const isBusy = (run: Run) => run.isTraining.value || run.incidents.value.length > 0;
  const jobs = activeTab.value === "train" ? [] : runs.value.filter(isBusy);
  const here = [...runs.value.map((run) => run.identity.value.id), pending.value?.request.identity.id];
  const left = leftOpen.value;
  const isUnfinished = [...interrupted.value, ...running.value].some(({ run }) => run?.id === left?.run?.id);
  const offers = [...(left && !isUnfinished ? [left] : []), ...interrupted.value]
    .filter(({ run }) => !here.includes(run?.id))
    .slice(0, MOST_OFFERS);
  if (jobs.length + offers.length === 0) return null;
  return (
    <section class="run-strips" aria-label="Training">
      {jobs.map((run) => (
        <Job key={run.key} run={run} />
      ))}
      {offers.map((entry) => (
        <Offer key={entry.id} entry={entry} onContinue={onContinue} />
      ))}
    </section>
  );
}
