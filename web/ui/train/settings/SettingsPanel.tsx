// How a run trains. Every change takes effect at the next step, also while it is running.
import { chooseBackend, type Optimizer, type Settings } from "../../../api";
import { attempt, Button, Checkbox, Notice, SelectField } from "../../kit";
import { isImage } from "../ExampleImage";
import { NumberField } from "../NumberField";
import { Panel } from "../Panel";
import { moveToBackend } from "../runs/actions";
import { type BackendChoice, wantBackend, wantedBackend } from "../runs/preferences";
import type { Run } from "../runs/run";
import { BackendField } from "./BackendField";
import { DEFAULT_DECAY, OPTIMIZERS, USUAL_RATES } from "./optimizers";
import { ScheduleFields, scheduleFor } from "./ScheduleFields";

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
      {optimizer.name === "sgd" && (
        <NumberField label="Momentum" real value={optimizer.momentum ?? 0} onChange={(momentum) => set({ momentum })} />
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

export function SettingsPanel({ run }: { run: Run }) {
  const { settings } = run.setup.value;
  const { backend, reason } = run.backend.value;
  const { shape, sizes } = run.trainer.data;
  const number = (key: keyof Settings & ("batchSize" | "devEvery" | "patience" | "shift")) => ({
    value: settings[key],
    onChange: (value: number) => run.configure({ [key]: value }),
  });
  const switchBackend = (choice: BackendChoice) =>
    attempt("Changing the backend", async () => {
      const chosen = await chooseBackend(choice);
      wantBackend(choice);
      if (chosen.backend === backend) run.backend.value = chosen;
      else void moveToBackend(run, choice);
    });
  const wanted = wantedBackend.value;
  return (
    <Panel title="Settings" tools={<span class="muted small">Changes apply at once, also while training.</span>}>
      <div class="train-fields">
        <OptimizerFields run={run} />
        <NumberField label="Batch size" min={1} {...number("batchSize")} />
        <ScheduleFields run={run} />
        <NumberField label="Dev check every" hint="steps; 0 is never" disabled={!sizes.dev} {...number("devEvery")} />
        <NumberField
          label="Stop early after"
          hint="checks with no new best; 0 is never"
          disabled={!settings.devEvery}
          {...number("patience")}
        />
        {isImage(shape) && <NumberField label="Random shift" hint="pixels, each way" {...number("shift")} />}
      </div>
      <SpentSchedule run={run} />
      <div class="settings-foot">
        <BackendField value={wanted === "auto" ? wanted : backend} reason={reason} onChange={switchBackend} />
        <div class="stack tight">
          <Checkbox
            label="Save automatically"
            value={run.autosaves.value}
            onChange={(isOn) => attempt("Setting autosave", () => run.setAutosave(isOn))}
          />
          <Checkbox
            label="Shuffle each epoch"
            value={settings.shuffle}
            onChange={(shuffle) => attempt("Setting the order", () => run.configure({ shuffle }))}
          />
        </div>
      </div>
    </Panel>
  );
}
