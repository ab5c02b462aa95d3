// What went wrong in a run, each with the way out.
import type { Optimizer } from "../../api";
import { attempt, Button, formatCount, formatNumber, IconButton, Notice, type Tone } from "../kit";
import { entries } from "../state";
import { downloadRun, goBack } from "./runs/actions";
import { continueEntry } from "./runs/resume";
import type { Incident, Run } from "./runs/run";
import { USUAL_RATES } from "./settings/optimizers";

const TONES: Record<Incident["kind"], Tone> = {
  diverged: "bad",
  exploded: "bad",
  "save-failed": "bad",
  failed: "bad",
  recovered: "warn",
  early: "info",
};

function withLowerRate(optimizer: Optimizer): Optimizer {
  const learningRate = Math.min(optimizer.learningRate / 10, USUAL_RATES[optimizer.name]);
  return { ...optimizer, learningRate: Number(learningRate.toPrecision(3)) };
}

function Remedy({ run, kind }: { run: Run; kind: Incident["kind"] }) {
  const saves = entries.value.filter((entry) => entry.run?.id === run.identity.value.id);
  const [last] = saves;
  const optimizer = withLowerRate(run.setup.value.settings.optimizer);
  const rate = formatNumber(optimizer.learningRate);
  if (kind === "diverged") {
    const retry = async () => {
      await run.configure({ optimizer });
      run.goOn();
    };
    return (
      <Button size="small" onClick={() => attempt("Lowering the rate", retry)}>
        Lower the rate to {rate} and resume
      </Button>
    );
  }
  if (kind === "exploded" && last) {
    return (
      <Button size="small" icon="undo" onClick={() => goBack(run, last, optimizer)}>
        Go back to step {formatCount(last.run?.step ?? 0)}, at a rate of {rate}
      </Button>
    );
  }
  if (kind === "save-failed") {
    return (
      <Button size="small" icon="download" onClick={() => downloadRun(run)}>
        Download the model
      </Button>
    );
  }
  const best = saves.find((entry) => entry.kind === "best" && entry.run?.revision === run.setup.value.revision);
  if (kind !== "early" || !best) return null;
  return (
    <Button size="small" icon="star" onClick={() => continueEntry(best)}>
      Open the best checkpoint
    </Button>
  );
}

export function Incidents({ run }: { run: Run }) {
  return (
    <>
      {run.incidents.value.map(({ kind, message }) => {
        const actions = (
          <>
            <Remedy run={run} kind={kind} />
            <IconButton icon="close" label="Dismiss" onClick={() => run.dismiss(kind)} />
          </>
        );
        return (
          <Notice key={kind} tone={TONES[kind]} actions={actions}>
            {kind === "save-failed" && (
              <strong>The run is not being saved, but its state is intact in this tab. </strong>
            )}
            {message}
          </Notice>
        );
      })}
    </>
  );
}
