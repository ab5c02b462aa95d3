// The Train tab: the open runs, and the one that shows.
import "./train.css";
import { Button, Icon } from "../kit";
import { entries } from "../state";
import { seriesColour } from "./curves/series";
import { ImportScreen } from "./imported/ImportScreen";
import { RunView } from "./RunView";
import { activeRun, importing, pending, runs, showRun } from "./runs/store";
import { PendingCard } from "./start/PendingCard";
import { StartScreen } from "./start/StartScreen";

export { restoreInto } from "./restore/RestoreDialog";
export { startMnist } from "./runs/launch";
export { continueEntry, trainFrom } from "./runs/resume";

addEventListener(
  "beforeunload",
  (event) => runs.value.some((run) => run.isAtRisk(entries.value)) && event.preventDefault(),
);

function RunChooser() {
  const shown = pending.value || importing.value ? null : activeRun.value;
  return (
    <nav class="row run-chooser" aria-label="Open runs">
      {runs.value.map((run) => (
        <Button key={run.key} title={run.identity.value.name} aria-pressed={run === shown} onClick={() => showRun(run)}>
          <span class="swatch" style={{ background: `var(${seriesColour(run)})` }} />
          <span class="truncate">{run.identity.value.name}</span>
          {run.isTraining.value && <Icon name="play" size={11} />}
        </Button>
      ))}
      <Button variant="quiet" icon="plus" aria-pressed={shown === undefined} onClick={() => showRun(undefined)}>
        New run
      </Button>
    </nav>
  );
}

export function Workbench() {
  const run = activeRun.value;
  const waiting = pending.value;
  const asking = importing.value;
  return (
    <div class="train">
      {(waiting || asking || !run) && <h2 class="visually-hidden">New run</h2>}
      {runs.value.length > 0 && <RunChooser />}
      {waiting && <PendingCard pending={waiting} />}
      {/* Hidden and not removed, so that a cancel comes back to the form as it was filled in. */}
      {asking && (
        <div hidden={Boolean(waiting)}>
          <ImportScreen key={asking.request.identity.id} importing={asking} />
        </div>
      )}
      <div hidden={Boolean(waiting || asking)}>{run ? <RunView key={run.key} run={run} /> : <StartScreen />}</div>
    </div>
  );
}
