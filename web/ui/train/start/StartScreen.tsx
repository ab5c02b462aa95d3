// How to begin: choose data and a model, or carry on with a saved run.
import "./start.css";
import { useState } from "preact/hooks";
import { chooseBackend, type Preset } from "../../../api";
import { Button, Checkbox, formatCount, formatPercent, formatWhen, IconButton, Notice, useTask } from "../../kit";
import { entries } from "../../state";
import { DataPicker, useDataChoice } from "../data/DataPicker";
import { isImage } from "../ExampleImage";
import { showLayerEditor } from "../layers/LayerEditor";
import { NumberField } from "../NumberField";
import { Panel } from "../Panel";
import { showRestoreDialog } from "../restore/RestoreDialog";
import { continueEntry, launchPreset } from "../runs/launch";
import { wantBackend, wantedBackend, wantsAutosave } from "../runs/preferences";
import type { Run } from "../runs/run";
import { awaitingModel, runs } from "../runs/store";
import { BackendField } from "../settings/BackendField";

const MOST_SAVED_RUNS = 5;

type Choice = Preset | "custom";

const MODELS: { value: Choice; title: string; about: string; needsImages?: boolean }[] = [
  { value: "softmax", title: "Softmax", about: "One dense layer. The fastest." },
  { value: "mlp", title: "MLP", about: "A hidden layer of 128 units." },
  { value: "cnn", title: "CNN", about: "Two small convolutions.", needsImages: true },
  { value: "convnet", title: "ConvNet", about: "Two wide convolutions. The slowest.", needsImages: true },
  { value: "best", title: "Best accuracy", about: "Tuned to reach 99% on MNIST.", needsImages: true },
  { value: "custom", title: "Custom", about: "Your own list of layers." },
];

function SavedRuns() {
  const seen = new Set(runs.value.map((run) => run.identity.value.id));
  const latest = entries.value.filter(({ run }) => run && !seen.has(run.id) && seen.add(run.id));
  if (latest.length === 0) return null;
  return (
    <Panel title="Carry on with a saved run">
      <ul class="plain-list saved-runs">
        {latest.slice(0, MOST_SAVED_RUNS).map((entry) => (
          <li key={entry.id}>
            <strong class="truncate">{entry.run?.name}</strong>
            <span class="muted small grow number">
              step {formatCount(entry.run?.step ?? 0)}
              {entry.run?.devAccuracy !== undefined && ` · dev ${formatPercent(entry.run.devAccuracy)}`}
              {` · ${formatWhen(entry.created)}`}
            </span>
            <Button size="small" aria-label={`Carry on with ${entry.run?.name}`} onClick={() => continueEntry(entry)}>
              Carry on
            </Button>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function StartScreen() {
  const data = useDataChoice();
  const [picked, setPicked] = useState<Choice>("cnn");
  const [seed, setSeed] = useState(0);
  const backend = useTask(() => chooseBackend(wantedBackend.value), [wantedBackend.value]);
  const toRestore = awaitingModel.value;

  const hasImages = !data.summary || isImage(data.summary.shape);
  const models = MODELS.map((model) => ({ ...model, isOff: Boolean(model.needsImages) && !hasImages }));
  const choice = models.some(({ value, isOff }) => value === picked && isOff) ? "mlp" : picked;
  const startsAtOnce = choice !== "custom" && !toRestore;

  const create = (starts: boolean) => {
    const onReady = (run: Run) => {
      awaitingModel.value = undefined;
      if (toRestore) showRestoreDialog(run, toRestore);
      if (choice === "custom") showLayerEditor(run);
      if (starts) run.start();
    };
    return launchPreset(choice === "custom" ? "mlp" : choice, { data: data.ready, seed }, onReady, choice);
  };
  const forget = () => {
    awaitingModel.value = undefined;
  };

  return (
    <div class="stack start-screen">
      {toRestore ? (
        <Notice actions={<IconButton icon="close" label="Do not restore" onClick={forget} />}>
          First make the model to restore <strong>{toRestore.name}</strong> into.
        </Notice>
      ) : (
        <SavedRuns />
      )}
      <Panel title="Data">
        <DataPicker choice={data} />
      </Panel>
      <Panel title="Model">
        <div class="model-choices" role="radiogroup" aria-label="Model">
          {models.map(({ value, title, about, isOff }) => (
            <label key={value}>
              <input
                type="radio"
                name="model"
                checked={value === choice}
                disabled={isOff}
                onChange={() => setPicked(value)}
              />
              <span>
                <strong>{title}</strong> <span class="muted small">{isOff ? "Needs images." : about}</span>
              </span>
            </label>
          ))}
        </div>
        <div class="start-options">
          <BackendField
            value={wantedBackend.value}
            reason={backend.error?.message ?? backend.latest?.reason}
            onChange={wantBackend}
          />
          <NumberField label="Seed" live value={seed} onChange={setSeed} />
          <Checkbox
            label="Save automatically"
            value={wantsAutosave.value}
            onChange={(isOn) => {
              wantsAutosave.value = isOn;
            }}
          />
        </div>
      </Panel>
      <div class="row start-actions">
        {startsAtOnce && (
          <Button size="large" variant="primary" icon="play" disabled={!data.ready} onClick={() => create(true)}>
            Start training
          </Button>
        )}
        <Button
          size="large"
          variant={startsAtOnce ? undefined : "primary"}
          disabled={!data.ready}
          onClick={() => create(false)}
        >
          Create the model
        </Button>
        {startsAtOnce && <span class="muted small">to change its layers or settings before it trains</span>}
      </div>
    </div>
  );
}
