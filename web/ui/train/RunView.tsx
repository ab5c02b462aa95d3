// One run: its layers on the left, curves and settings in the middle, results on the right.
import { Curves } from "./curves/Curves";
import { DataPanel } from "./data/DataPanel";
import { Incidents } from "./Incidents";
import { ImportPanel } from "./imported/ImportPanel";
import { LayerStack } from "./layers/LayerStack";
import { NextStep } from "./NextStep";
import { PredictPanel } from "./predict/PredictPanel";
import { RunHeader } from "./RunHeader";
import { canReadDrawings, DrawingPanel } from "./results/DrawingPanel";
import { canGlimpse, Glimpse } from "./results/Glimpse";
import { Mistakes } from "./results/Mistakes";
import { WorstRows } from "./results/Regression";
import { Results } from "./results/Results";
import { useScoring } from "./results/use-scoring";
import type { Run } from "./runs/run";
import { SettingsPanel } from "./settings/SettingsPanel";

function Training({ run }: { run: Run }) {
  const scoring = useScoring(run);
  const hasPad = canReadDrawings(run);
  const mistakes = <Mistakes run={run} result={scoring.result} />;
  const predict = run.hasLearned.value && <PredictPanel run={run} />;
  return (
    <>
      <NextStep run={run} />
      <div class="run-columns">
        <div class="stack run-model">
          <LayerStack run={run} />
          <DataPanel run={run} />
        </div>
        <div class="stack run-middle">
          <ImportPanel run={run} />
          {canGlimpse(run) && <Glimpse run={run} />}
          <Curves run={run} />
          {hasPad ? mistakes : predict}
          <SettingsPanel run={run} />
          {hasPad && predict}
        </div>
        <div class="stack run-results">
          {hasPad && <DrawingPanel run={run} />}
          <Results run={run} scoring={scoring} />
          {!hasPad && mistakes}
          <WorstRows run={run} result={scoring.result} />
        </div>
      </div>
    </>
  );
}

function WithoutData({ run }: { run: Run }) {
  return (
    <div class="run-columns without-data">
      <div class="stack run-model">
        <LayerStack run={run} />
      </div>
      <div class="stack run-middle">
        <PredictPanel run={run} />
        <ImportPanel run={run} />
      </div>
    </div>
  );
}

export function RunView({ run }: { run: Run }) {
  return (
    <div class="stack">
      <RunHeader run={run} />
      <Incidents run={run} />
      {run.setup.value.hasData ? <Training run={run} /> : <WithoutData run={run} />}
    </div>
  );
}
