// The Train tab: the open runs, and the one that shows.
import "./train.css";
import { Button, Icon } from "../kit";
import { seriesColour } from "./curves/series";
import { RunView } from "./RunView";
import type { Run } from "./runs/run";
import { activeRun, pending, runs } from "./runs/store";
import { PendingCard } from "./start/PendingCard";
import { StartScreen } from "./start/StartScreen";

export { restoreInto } from "./restore/RestoreDialog";
export { continueEntry, startMnist, trainFrom } from "./runs/launch";

addEventListener("beforeunload", (event) => runs.value.some((run) => run.isAtRisk) && event.preventDefault());

function show(run: Run | undefined): void {
  pending.value?.cancel();
  activeRun.value = run;
}

function RunChooser() {
  const shown = pending.value ? null : activeRun.value;
  return (
    <nav class="row run-chooser" aria-label="Open runs">
      {runs.value.map((run) => (
        <Button key={run.key} aria-pressed={run === shown} onClick={() => show(run)}>
          <span class="swatch" style={{ background: `var(${seriesColour(run)})` }} />
          <span class="truncate">{run.identity.value.name}</span>
          {run.isTraining.value && <Icon name="play" size={11} />}
        </Button>
      ))}
      <Button variant="quiet" icon="plus" aria-pressed={shown === undefined} onClick={() => show(undefined)}>
        New run
      </Button>
      {shown && <span class="muted small backend-reason">{shown.backend.value.reason}</span>}
    </nav>
  );
}

export function Workbench() {
  const run = activeRun.value;
  const waiting = pending.value;
  return (
    <div class="train">
      {(waiting || !run) && <h2 class="visually-hidden">New run</h2>}
      {runs.value.length > 0 && <RunChooser />}
      {waiting && <PendingCard pending={waiting} />}
      {/* Hidden and not removed, so that a cancel comes back to the form as it was filled in. */}
      <div hidden={Boolean(waiting)}>{run ? <RunView key={run.key} run={run} /> : <StartScreen />}</div>
    </div>
  );
}
