// One run: its layers on the left, curves and settings in the middle, results on the right.
import { Curves } from "./curves/Curves";
import { DataPanel } from "./data/DataPanel";
import { Incidents } from "./Incidents";
import { ImportPanel } from "./imported/ImportPanel";
import { LayerStack } from "./layers/LayerStack";
import { RunHeader } from "./RunHeader";
import { DrawingPanel } from "./results/DrawingPanel";
import { Results } from "./results/Results";
import type { Run } from "./runs/run";
import { SettingsPanel } from "./settings/SettingsPanel";

export function RunView({ run }: { run: Run }) {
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
          <SettingsPanel run={run} />
        </div>
        <div class="stack run-results">
          <Results run={run} />
          <DrawingPanel run={run} />
        </div>
      </div>
    </div>
  );
}
