// A run's name, its controls and its running figures.
import { library } from "../../api";
import {
  Badge,
  Button,
  Dialog,
  formatCount,
  formatNumber,
  formatPercent,
  Icon,
  Menu,
  Select,
  showDialog,
} from "../kit";
import { recentTrainLoss } from "./curves/series";
import { isImage } from "./ExampleImage";
import { BACKEND_NAMES, formatDuration, formatR2 } from "./format";
import { NumberField } from "./NumberField";
import { showRestoreDialog } from "./restore/RestoreDialog";
import { useDevScore } from "./results/use-dev-score";
import * as actions from "./runs/actions";
import type { Run } from "./runs/run";

const UNITS = [
  { value: "epochs", label: "epochs" },
  { value: "steps", label: "steps" },
] as const;

async function askToClose(run: Run): Promise<void> {
  if (!run.isAtRisk(await library.list().catch(() => []))) return actions.close(run);
  showDialog((dismiss) => {
    const finish = async (saves: boolean) => {
      dismiss();
      if (!saves || (await actions.saveByHand(run))) await actions.close(run);
    };
    const choices = (
      <>
        <Button onClick={dismiss}>Cancel</Button>
        <Button variant="danger" onClick={() => finish(false)}>
          Close without saving
        </Button>
        <Button variant="primary" onClick={() => finish(true)}>
          Save and close
        </Button>
      </>
    );
    return (
      <Dialog title={`Close ${run.identity.value.name}?`} onClose={dismiss} actions={choices}>
        <p>This browser has no save of the model as it is now.</p>
      </Dialog>
    );
  });
}

/** One button starts, pauses and resumes, so that the keyboard's focus stays on it. */
function Transport({ run }: { run: Run }) {
  const length = run.length.value;
  const isTraining = run.isTraining.value;
  const goal = run.leg.value?.goal;
  const isUnderway = goal !== undefined;
  const setLength = (change: Partial<typeof length>) => {
    run.length.value = { ...run.length.value, ...change };
  };
  const press = (event: Event) => {
    event.preventDefault();
    if (isTraining) void run.pause();
    else run.goOn();
  };
  return (
    <form class="row run-transport" onSubmit={press}>
      {isUnderway && <span class="muted number run-goal">to step {formatCount(goal)}</span>}
      <div class="run-length" hidden={isUnderway}>
        <NumberField
          label="Train for"
          live
          min={1}
          value={length.amount}
          onChange={(amount) => setLength({ amount })}
        />
        <Select label="Unit" options={UNITS} value={length.unit} onChange={(unit) => setLength({ unit })} />
      </div>
      <Button type="submit" variant="primary" class="run-go" icon={isTraining ? "pause" : "play"}>
        {isTraining ? "Pause" : isUnderway ? "Resume" : "Start"}
      </Button>
      <Button icon="stop" disabled={!isUnderway} onClick={() => run.stop()}>
        <span class="roomy-only">Stop</span>
      </Button>
    </form>
  );
}

function Figures({ run }: { run: Run }) {
  const { step, stepsPerEpoch, learningRate } = run.status.value;
  const dev = useDevScore(run);
  const pace = run.pace.value;
  const leg = run.leg.value;
  const figures = {
    Step: formatCount(step),
    Epoch: (step / stepsPerEpoch).toFixed(1),
    "Train loss": formatNumber(recentTrainLoss(run), 3),
    "Dev loss": formatNumber(dev?.loss, 3),
    ...(run.isRegression
      ? { "Dev R²": formatR2(dev?.r2) }
      : { "Dev accuracy": dev ? formatPercent(dev.accuracy, 2) : "–" }),
    "Rate now": formatNumber(learningRate, 3),
    [isImage(run.trainer.data.shape) ? "Images a second" : "Rows a second"]: pace
      ? formatCount(Math.round(pace.imagesPerSecond))
      : "–",
    "Time left": pace && leg ? formatDuration(pace.secondsLeft) : "–",
  };
  return (
    <>
      <dl class="run-figures">
        {Object.entries(figures).map(([name, figure]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd class="number">{figure}</dd>
          </div>
        ))}
      </dl>
      {leg && <progress class="run-progress" aria-label={`Training to step ${leg.goal}`} value={run.fraction.value} />}
    </>
  );
}

function State({ run }: { run: Run }) {
  if (run.isTraining.value) return <Badge tone="info">Training</Badge>;
  return run.leg.value ? <Badge tone="warn">Paused</Badge> : <Badge>Ready</Badge>;
}

export function RunHeader({ run }: { run: Run }) {
  const { name, parent } = run.identity.value;
  const { backend, reason } = run.backend.value;
  const { hasData } = run.setup.value;
  return (
    <section class="card stack run-header" aria-label="Run">
      <div class="row run-header-top">
        <div class="row run-title">
          <h2 class="breakable">{name}</h2>
          <span role="status">
            <State run={run} />
          </span>
          <Badge title={reason}>
            <Icon name={backend === "webgpu" ? "gpu" : "cpu"} size={13} />
            {BACKEND_NAMES[backend]}
          </Badge>
          {parent && (
            <span class="muted small truncate">
              from {parent.name}
              {parent.step !== undefined && `, step ${formatCount(parent.step)}`}
            </span>
          )}
        </div>
        {hasData ? (
          <Transport run={run} />
        ) : (
          <Button icon="database" onClick={() => actions.addData(run)}>
            Choose data to train on
          </Button>
        )}
        <div class="row run-tools">
          <Button icon="save" onClick={() => actions.saveByHand(run)}>
            <span class="roomy-only">Save…</span>
          </Button>
          <Button icon="copy" onClick={() => actions.duplicate(run)}>
            <span class="roomy-only">Duplicate</span>
          </Button>
          <Menu
            label="More for this run"
            items={[
              { label: "Look inside", icon: "eye", onSelect: () => actions.lookInside(run) },
              { label: "Download", icon: "download", onSelect: () => actions.downloadRun(run) },
              { label: "Export as ONNX…", icon: "upload", onSelect: () => actions.exportRun(run, "onnx") },
              { label: "Export for PyTorch…", icon: "upload", onSelect: () => actions.exportRun(run, "pytorch") },
              Boolean(run.setup.value.importedFrom) && {
                label: "Export under the source's names",
                icon: "undo",
                onSelect: () => actions.showUnderSourceNames(run),
              },
              { label: "Restore variables…", icon: "restore", onSelect: () => showRestoreDialog(run) },
              { label: "Rename…", icon: "edit", onSelect: () => actions.rename(run) },
              { label: "Close", icon: "close", onSelect: () => askToClose(run) },
            ]}
          />
        </div>
      </div>
      {hasData && <Figures run={run} />}
    </section>
  );
}
