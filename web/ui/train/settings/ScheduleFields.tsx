// How the learning rate changes as training goes on.
import type { Schedule } from "../../../api";
import { attempt, SelectField } from "../../kit";
import { NumberField } from "../NumberField";
import type { Run } from "../runs/run";

const TYPES = [
  { value: "constant", label: "Constant" },
  { value: "step", label: "Step" },
  { value: "cosine", label: "Cosine" },
] as const;

/** A schedule that fits the training that is planned or underway. */
export function scheduleFor(run: Run, type: Schedule["type"]): Schedule {
  const { step, stepsPerEpoch } = run.trainer.status;
  const goal = run.leg.value?.goal;
  if (type === "cosine") return { type, steps: goal === undefined ? run.plannedSteps : Math.max(1, goal - step) };
  return type === "step" ? { type, every: Math.max(stepsPerEpoch, 100), factor: 0.5 } : { type };
}

export function ScheduleFields({ run }: { run: Run }) {
  const { schedule } = run.setup.value.settings;
  const set = (next: Schedule) => run.configure({ schedule: next });
  return (
    <>
      <SelectField
        label="Schedule"
        options={TYPES}
        value={schedule.type}
        onChange={(type) => attempt("Setting the schedule", () => set(scheduleFor(run, type)))}
      />
      {schedule.type === "step" && (
        <>
          <NumberField
            label="Every (steps)"
            min={1}
            value={schedule.every}
            onChange={(every) => set({ ...schedule, every })}
          />
          <NumberField
            label="Multiply by"
            real
            value={schedule.factor}
            onChange={(factor) => set({ ...schedule, factor })}
          />
        </>
      )}
      {schedule.type === "cosine" && (
        <>
          <NumberField
            label="Falls over (steps)"
            min={1}
            value={schedule.steps}
            onChange={(steps) => set({ ...schedule, steps })}
          />
          <NumberField
            label="Warm-up (steps)"
            value={schedule.warmup ?? 0}
            onChange={(warmup) => set({ ...schedule, warmup })}
          />
        </>
      )}
    </>
  );
}
