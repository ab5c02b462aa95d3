// A run's layers, with their locks and the proof that the locks held.
import { attempt, Badge, Button, formatCount, formatNumber, Menu, Notice, plural, useTask } from "../../kit";
import { Panel } from "../Panel";
import { showRestoreDialog } from "../restore/RestoreDialog";
import type { Run } from "../runs/run";
import { kindItems } from "./KindPicker";
import { showLayerEditor } from "./LayerEditor";
import { ModelGraph, parametersOf } from "./ModelGraph";

function FrozenProof({ run }: { run: Run }) {
  const steps = run.setup.value.step - run.frozenAt;
  const isDue = steps > 0 && !run.isTraining.value;
  const { value: checks, error } = useTask(() => (isDue ? run.trainer.checkFrozen() : undefined), [isDue, steps]);
  if (error) return <Notice tone="bad">{error.message}</Notice>;
  if (!checks?.length) return null;
  const moved = checks.filter(({ identical }) => !identical);
  return (
    <Notice tone={moved.length > 0 ? "bad" : "good"}>
      <details class="small">
        <summary>
          {moved.length > 0
            ? `${plural(moved.length, "frozen variable")} changed.`
            : `${plural(checks.length, "frozen variable")} stayed bit-identical over ${plural(steps, "step")}.`}
        </summary>
        <ul class="plain-list mono">
          {(moved.length > 0 ? moved : checks).map(({ name }) => (
            <li key={name}>{name}</li>
          ))}
        </ul>
      </details>
    </Notice>
  );
}

export function LayerStack({ run }: { run: Run }) {
  const model = run.model.value;
  const { layers: infos, outline, settings, hasData } = run.setup.value;
  const newLayers = run.newLayers.value;
  const { learning, frozen } = run.layerNames.value;
  const old = learning.filter((name) => !newLayers.includes(name));

  const freeze = (names: string[], isFrozen: boolean) => attempt("Freezing", () => run.setFrozen(names, isFrozen));
  const trainNewLayers = () =>
    attempt("Freezing", async () => {
      await run.freeze(old);
      run.goOn();
    });
  const marksOf = (names: string[]) => {
    const rates = new Set(names.map((name) => settings.layerSettings[name]?.learningRate));
    const [rate] = rates;
    return (
      <>
        {names.some((name) => newLayers.includes(name)) && <Badge tone="info">new</Badge>}
        {rates.size === 1 && rate !== undefined && <Badge title="Its own rate">{formatNumber(rate, 2)}</Badge>}
      </>
    );
  };

  const edit = (
    <Button size="small" icon="edit" aria-label="Edit layers" onClick={() => showLayerEditor(run)}>
      Edit
    </Button>
  );
  const additions = kindItems(run.trainer.layerKinds, (kind) => showLayerEditor(run, kind));
  return (
    <Panel title="Layers" tools={edit}>
      <ModelGraph
        model={model}
        outline={outline}
        infos={infos}
        input={model.input ?? run.trainer.data.shape}
        onFreeze={freeze}
        marksOf={marksOf}
      />
      <p class="muted small">
        {formatCount(parametersOf(infos))} parameters
        {frozen.length > 0 && `, ${formatCount(parametersOf(infos.filter((info) => !info.frozen)))} of them trained`}
      </p>
      {hasData && run.hasLearned.value && old.length > 0 && old.length < learning.length && (
        <Button icon="lock" variant="primary" disabled={run.isTraining.value} onClick={trainNewLayers}>
          Train only the new layers
        </Button>
      )}
      {frozen.length > 0 && <FrozenProof run={run} />}
      <div class="row">
        <Menu label="Layer types" size="small" icon="plus" items={additions}>
          Add a layer
        </Menu>
        <Button size="small" icon="restore" onClick={() => showRestoreDialog(run)}>
          Restore…
        </Button>
      </div>
    </Panel>
  );
}
