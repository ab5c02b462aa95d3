// A run's layers, with their locks and the proof that the locks held.
import "./layers.css";
import { attempt, Badge, Button, formatCount, formatShape, IconButton, Menu, Notice, plural, useTask } from "../../kit";
import { Panel } from "../Panel";
import { showRestoreDialog } from "../restore/RestoreDialog";
import type { Run } from "../runs/run";
import { showLayerEditor } from "./LayerEditor";
import { typeItems } from "./LayerList";
import { describeLayer, nameOf, namesOf } from "./layer-kinds";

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
  const { layers, input = run.trainer.data.shape, normalize } = run.model.value;
  const { layers: infos, newLayers } = run.setup.value;
  const names = namesOf(layers);
  const frozen = namesOf(layers.filter((_, at) => infos[at]?.frozen));
  const old = names.filter((name) => !newLayers.includes(name));
  const count = (some: typeof infos) => formatCount(some.reduce((sum, { parameters }) => sum + parameters, 0));

  const toggle = (name: string) =>
    attempt("Freezing", () => run.freeze(frozen.includes(name) ? frozen.filter((n) => n !== name) : [...frozen, name]));
  const trainNewLayers = () =>
    attempt("Freezing", async () => {
      await run.freeze(old);
      run.goOn();
    });

  const edit = (
    <Button size="small" icon="edit" aria-label="Edit layers" onClick={() => showLayerEditor(run)}>
      Edit
    </Button>
  );
  return (
    <Panel title="Layers" tools={edit}>
      <ol class="plain-list layer-stack">
        <li class="muted">
          <span class="grow">{normalize ? "Input, scaled" : "Input"}</span>
          <span class="small number">{formatShape(input)}</span>
        </li>
        {layers.map((layer, at) => {
          const name = nameOf(layer);
          const info = infos[at];
          const isFrozen = Boolean(info?.frozen);
          return (
            <li key={name ?? at} class={name ? "has-variables" : "muted"} data-frozen={name && isFrozen}>
              {name ? (
                <>
                  <IconButton
                    icon={isFrozen ? "lock" : "unlock"}
                    label={`Freeze ${name}`}
                    aria-pressed={isFrozen}
                    onClick={() => toggle(name)}
                  />
                  <span class="grow">
                    <span class="layer-title">
                      <strong class="truncate" title={name}>
                        {name}
                      </strong>
                      {newLayers.includes(name) && <Badge tone="info">new</Badge>}
                    </span>
                    <span class="muted small">
                      {describeLayer(layer)} · {formatCount(info?.parameters ?? 0)}
                    </span>
                  </span>
                </>
              ) : (
                <span class="grow">{describeLayer(layer)}</span>
              )}
              <span class="muted small number">{info && formatShape(info.output)}</span>
            </li>
          );
        })}
      </ol>
      <p class="muted small">
        {count(infos)} parameters
        {frozen.length > 0 && `, ${count(infos.filter((info) => !info.frozen))} of them trained`}
      </p>
      {run.hasLearned.value && old.length > 0 && old.length < names.length && (
        <Button variant="primary" icon="lock" disabled={run.isTraining.value} onClick={trainNewLayers}>
          Train only the new layers
        </Button>
      )}
      {frozen.length > 0 && <FrozenProof run={run} />}
      <div class="row">
        <Menu label="Layer types" size="small" icon="plus" items={typeItems((type) => showLayerEditor(run, type))}>
          Add a layer
        </Menu>
        <Button size="small" icon="restore" onClick={() => showRestoreDialog(run)}>
          Restore…
        </Button>
      </div>
    </Panel>
  );
}
