// How to begin: choose data and a model, or carry on with a saved run.
import "./start.css";
import { useState } from "preact/hooks";
import { chooseBackend, type DataFiles, type Preset } from "../../../api";
import { Button, Checkbox, formatCount, formatWhen, IconButton, Notice, useTask } from "../../kit";
import { entries, pickAndOpen, showTab } from "../../state";
import { DataPicker, useDataChoice } from "../data/DataPicker";
import { describeDevScore } from "../format";
import { showLayerEditor } from "../layers/LayerEditor";
import { NumberField } from "../NumberField";
import { Panel } from "../Panel";
import { showRestoreDialog } from "../restore/RestoreDialog";
import { launchPreset, trainOn } from "../runs/launch";
import { wantBackend, wantedBackend, wantsAutosave } from "../runs/preferences";
import { continueEntry } from "../runs/resume";
import type { Run } from "../runs/run";
import { awaitingModel, runs } from "../runs/store";
import { BackendField } from "../settings/BackendField";

const MOST_SAVED_RUNS = 5;

type Choice = Preset | "custom";

/** What an example is, by its number of axes. */
const FORMS = { 1: "rows", 2: "a series", 3: "images" } as const;
type Form = (typeof FORMS)[keyof typeof FORMS];

const USUAL_MODELS: Record<Form, Choice> = { rows: "mlp", "a series": "lstm", images: "cnn" };

const MODELS: { value: Choice; title: string; about: string; needs?: Form }[] = [
  { value: "softmax", title: "Softmax", about: "One dense layer. The fastest." },
  { value: "mlp", title: "MLP", about: "A hidden layer of 128 units." },
  { value: "cnn", title: "CNN", about: "Two small convolutions.", needs: "images" },
  { value: "convnet", title: "ConvNet", about: "Two wide convolutions. The slowest.", needs: "images" },
  { value: "best", title: "Best accuracy", about: "Tuned to reach 99% on MNIST.", needs: "images" },
  { value: "lstm", title: "LSTM", about: "Reads a series step by step.", needs: "a series" },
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
              {[describeDevScore(entry.run), formatWhen(entry.created)].map((fact) => fact && ` · ${fact}`)}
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

function PretrainedOffer({ data }: { data: DataFiles | undefined }) {
  const open = async () => {
    const [card] = await pickAndOpen();
    if (!card || !data) return;
    showTab("train");
    await trainOn(card.original, data);
  };
  const action = (
    <Button size="small" icon="file" disabled={!data} onClick={open}>
      Open a pretrained model
    </Button>
  );
  return (
    <Notice actions={action}>
      On a few hundred photos, a pretrained model such as ResNet-18 does far better than any of these.
    </Notice>
  );
}

export function StartScreen() {
  const data = useDataChoice();
  const [picked, setPicked] = useState<Choice>();
  const [seed, setSeed] = useState(0);
  const backend = useTask(() => chooseBackend(wantedBackend.value), [wantedBackend.value]);
  const toRestore = awaitingModel.value;

  const { summary } = data;
  const form = FORMS[(summary?.shape.length ?? 3) as keyof typeof FORMS] ?? "rows";
  const isLinear = (value: Choice) => value === "softmax" && summary !== undefined && summary.task !== "classes";
  const models = MODELS.filter(({ value }) => value !== "lstm" || form === "a series").map((model) => ({
    ...model,
    title: isLinear(model.value) ? "Linear" : model.title,
    isOff: model.needs !== undefined && model.needs !== form,
  }));
  const choice = models.find(({ value, isOff }) => value === picked && !isOff)?.value ?? USUAL_MODELS[form];
  const startsAtOnce = choice !== "custom" && !toRestore;

  const create = (starts: boolean) => {
    const onReady = (run: Run) => {
      awaitingModel.value = undefined;
      if (toRestore) showRestoreDialog(run, toRestore);
      if (choice === "custom") showLayerEditor(run);
      if (starts) run.start();
    };
    const preset = choice === "custom" ? "mlp" : choice;
    return launchPreset(preset, { data: data.ready, seed, summary }, onReady, isLinear(choice) ? "linear" : choice);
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
        {summary?.source === "pictures" && <PretrainedOffer data={data.ready === "mnist" ? undefined : data.ready} />}
        <div class="model-choices" role="radiogroup" aria-label="Model">
          {models.map(({ value, title, about, needs, isOff }) => (
            <label key={value}>
              <input
                type="radio"
                name="model"
                checked={value === choice}
                disabled={isOff}
                onChange={() => setPicked(value)}
              />
              <span>
                <strong>{title}</strong> <span class="muted small">{isOff ? `Needs ${needs}.` : about}</span>
              </span>
            </label>
          ))}
        </div>
        <details>
          <summary class="muted">More options</summary>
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
        </details>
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
