// How a run trains. Every change takes effect at the next step, also while it is running.
import { type Clipping, chooseBackend, type Loss, type Optimizer, type Settings } from "../../../api";
import { attempt, Button, Checkbox, Notice, SelectField } from "../../kit";
import { isImage } from "../ExampleImage";
import { NumberField } from "../NumberField";
import { Panel } from "../Panel";
import { moveToBackend } from "../runs/actions";
import { type BackendChoice, wantBackend, wantedBackend } from "../runs/preferences";
import type { Run } from "../runs/run";
import { BackendField } from "./BackendField";
import { OwnRates } from "./OwnRates";
import { DEFAULT_DECAY, LOSSES, OPTIMIZERS, USUAL_RATES } from "./optimizers";
import { ScheduleFields, scheduleFor } from "./ScheduleFields";
import { SettledSelect } from "./SettledSelect";

/** Below this share of the set rate, a model hardly moves. */
const SPENT = 0.002;

function OptimizerFields({ run }: { run: Run }) {
  const { optimizer } = run.setup.value.settings;
  const set = (change: Partial<Optimizer>) => run.configure({ optimizer: { ...optimizer, ...change } });
  const choose = (name: Optimizer["name"]) => {
    const learningRate = USUAL_RATES[name] === USUAL_RATES[optimizer.name] ? optimizer.learningRate : USUAL_RATES[name];
    return attempt("Setting the optimizer", () => run.configure({ optimizer: { name, learningRate } }));
  };
  return (
    <>
      <SelectField label="Optimizer" options={OPTIMIZERS} value={optimizer.name} onChange={choose} />
      <NumberField
        label="Learning rate"
        real
        value={optimizer.learningRate}
        onChange={(learningRate) => set({ learningRate })}
      />
      {(optimizer.name === "sgd" || optimizer.name === "rmsprop") && (
        <NumberField
          label="Momentum"
          real
          value={optimizer.momentum ?? 0}
          onChange={(momentum) => set({ momentum, nesterov: momentum > 0 ? optimizer.nesterov : undefined })}
        />
      )}
      {optimizer.name === "sgd" && Boolean(optimizer.momentum) && (
        <Checkbox
          label="Nesterov"
          value={optimizer.nesterov ?? false}
          onChange={(nesterov) => attempt("Setting the optimizer", () => set({ nesterov }))}
        />
      )}
      <NumberField
        label="Weight decay"
        real
        value={optimizer.weightDecay ?? DEFAULT_DECAY[optimizer.name]}
        onChange={(weightDecay) => set({ weightDecay })}
      />
    </>
  );
}

function SpentSchedule({ run }: { run: Run }) {
  const { learningRate, settings, step } = run.setup.value;
  const isSpent = step > 0 && learningRate < settings.optimizer.learningRate * SPENT;
  if (!isSpent || run.leg.value) return null;
  const restart = () => run.configure({ schedule: scheduleFor(run, settings.schedule.type) });
  const action = (
    <Button size="small" onClick={() => attempt("Setting the schedule", restart)}>
      Restart the schedule
    </Button>
  );
  return <Notice actions={action}>The schedule has run its course, so more training would change little.</Notice>;
}

const CLIPPINGS: { value: Clipping["type"]; label: string }[] = [
  { value: "none", label: "None" },
  { value: "global-norm", label: "Joint norm" },
  { value: "norm", label: "Each norm" },
  { value: "value", label: "Each value" },
];

function ClippingFields({ run }: { run: Run }) {
  const { clipping } = run.setup.value.settings;
  const limit = clipping.type === "none" ? 1 : clipping.limit;
  const choose = (type: Clipping["type"]) =>
    attempt("Setting the clipping", () => run.configure({ clipping: type === "none" ? { type } : { type, limit } }));
  return (
    <>
      <SelectField label="Gradient clipping" options={CLIPPINGS} value={clipping.type} onChange={choose} />
      {clipping.type !== "none" && (
        <NumberField
          label="Clip to"
          real
          value={limit}
          onChange={(next) => run.configure({ clipping: { ...clipping, limit: next } })}
        />
      )}
    </>
  );
}

function AugmentationFields({ run }: { run: Run }) {
  const { settings, cachesFeatures } = run.setup.value;
  return (
    <>
      <NumberField
        label="Random shift"
        hint="pixels, each way"
        value={settings.shift}
        onChange={(shift) => run.configure({ shift })}
      />
      <NumberField
        label="Random crop"
        hint="per cent, at most"
        max={50}
        real
        value={Number((settings.crop * 100).toPrecision(12))}
        onChange={(percent) => run.configure({ crop: percent / 100 })}
      />
      <Checkbox
        label="Random flips"
        value={settings.flip}
        onChange={(flip) => attempt("Setting the flips", () => run.configure({ flip }))}
      />
      {cachesFeatures && (
        <p class="muted small whole-row">
          The frozen layers now run once for each image. With shifts, crops or flips they run in every epoch, which is
          far slower.
        </p>
      )}
    </>
  );
}

function RunBackend({ run }: { run: Run }) {
  const { backend, reason } = run.backend.value;
  const choose = (choice: BackendChoice) =>
    attempt("Changing the backend", async () => {
      const chosen = await chooseBackend(choice);
      wantBackend(choice);
      if (chosen.backend === backend) run.backend.value = chosen;
      else void moveToBackend(run, choice);
    });
  return <BackendField value={wantedBackend.value === "auto" ? "auto" : backend} reason={reason} onChange={choose} />;
}

export function SettingsPanel({ run }: { run: Run }) {
  const { settings, loss } = run.setup.value;
  const { shape, sizes } = run.trainer.data;
  const number = (key: keyof Settings & ("batchSize" | "devEvery" | "patience")) => ({
    value: settings[key],
    onChange: (value: number) => run.configure({ [key]: value }),
  });
  const setAutosave = async (isOn: boolean) => {
    await run.setAutosave(isOn);
    await run.trainer.saveNow();
  };
  const setLoss = (next: Loss) => attempt("Setting the loss", () => run.edit((trainer) => trainer.setLoss(next)));
  return (
    <Panel title="Settings" tools={<span class="muted small">Changes apply at once, also while training.</span>}>
      <div class="train-fields">
        <OptimizerFields run={run} />
        <NumberField label="Batch size" min={1} {...number("batchSize")} />
        <ScheduleFields run={run} />
        <SettledSelect label="Loss" options={LOSSES} value={loss} onChange={setLoss} />
        <ClippingFields run={run} />
        <NumberField label="Dev check every" hint="steps; 0 is never" disabled={!sizes.dev} {...number("devEvery")} />
        <NumberField
          label="Stop early after"
          hint="checks with no new best; 0 is never"
          disabled={!settings.devEvery}
          {...number("patience")}
        />
        {isImage(shape) && <AugmentationFields run={run} />}
      </div>
      <SpentSchedule run={run} />
      <OwnRates run={run} />
      <Checkbox
        label="Save automatically"
        value={run.autosaves.value}
        onChange={(isOn) => attempt("Setting autosave", () => setAutosave(isOn))}
      />
      <details class="more-settings">
        <summary class="muted">More options</summary>
        <div class="stack">
          <RunBackend run={run} />
          <Checkbox
            label="Shuffle each epoch"
            value={settings.shuffle}
            onChange={(shuffle) => attempt("Setting the order", () => run.configure({ shuffle }))}
          />
        </div>
      </details>
    </Panel>
  );
}
