// One run: its layers on the left, curves and settings in the middle, results on the right.
import { Curves } from "./curves/Curves";
import { DataPanel } from "./data/DataPanel";
import { Incidents } from "./Incidents";
import { ImportPanel } from "./imported/ImportPanel";
import { LayerStack } from "./layers/LayerStack";
import { RunHeader } from "./RunHeader";
import { canReadDrawings, DrawingPanel } from "./results/DrawingPanel";
import { Mistakes } from "./results/Mistakes";
import { Results } from "./results/Results";
import { useScoring } from "./results/use-scoring";
import type { Run } from "./runs/run";
import { SettingsPanel } from "./settings/SettingsPanel";

export function RunView({ run }: { run: Run }) {
  const { data } = run.trainer;
  const scoring = useScoring(run);
  const hasPad = canReadDrawings(data);
  const mistakes = <Mistakes data={data} result={scoring.result} />;
  return (
    <div class="stack">
      <RunHeader run={run} />
      <Incidents run={run} />
      <div class="run-columns">
        <div class="stack run-model">
          <LayerStack run={run} />
          <DataPanel run={run} />
        </div>
        <div class="stack run-middle">
          <ImportPanel run={run} />
          <Curves run={run} />
          {hasPad && mistakes}
          <SettingsPanel run={run} />
        </div>
        <div class="stack run-results">
          <Results data={data} scoring={scoring} />
          {hasPad ? <DrawingPanel run={run} /> : mistakes}
        </div>
      </div>
    </div>
  );
}
