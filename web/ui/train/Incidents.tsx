// What went wrong in a run, each with the way out.
import { attempt, Button, formatNumber, IconButton, Notice, type Tone } from "../kit";
import { entries } from "../state";
import { downloadRun } from "./runs/actions";
import { continueEntry } from "./runs/launch";
import type { Incident, Run } from "./runs/run";
import { USUAL_RATES } from "./settings/optimizers";

const TONES: Record<Incident["kind"], Tone> = {
  diverged: "bad",
  "save-failed": "bad",
  failed: "bad",
  recovered: "warn",
  early: "info",
};

function LowerTheRate({ run }: { run: Run }) {
  const { optimizer } = run.setup.value.settings;
  const learningRate = Number(Math.min(optimizer.learningRate / 10, USUAL_RATES[optimizer.name]).toPrecision(3));
  const retry = async () => {
    await run.configure({ optimizer: { ...optimizer, learningRate } });
    if (run.leg.value) run.resume();
    else run.start();
  };
  return (
    <Button size="small" onClick={() => attempt("Lowering the rate", retry)}>
      Lower the rate to {formatNumber(learningRate)} and resume
    </Button>
  );
}

function Remedy({ run, kind }: { run: Run; kind: Incident["kind"] }) {
  if (kind === "diverged") return <LowerTheRate run={run} />;
  if (kind === "save-failed") {
    return (
      <Button size="small" icon="download" onClick={() => downloadRun(run)}>
        Download the model
      </Button>
    );
  }
  const best = entries.value.find((entry) => entry.kind === "best" && entry.run?.id === run.identity.value.id);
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
