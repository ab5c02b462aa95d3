// How the learning rate changes as training goes on.
import type { Schedule } from "../../../api";
import { attempt, formatCount, formatNumber, SelectField } from "../../kit";
import { NumberField } from "../NumberField";
import type { Run } from "../runs/run";

const TITLES: Record<Schedule["type"], string> = {
  constant: "Constant",
  step: "Step",
  cosine: "Cosine",
  exponential: "Exponential",
  polynomial: "Polynomial",
  piecewise: "Piecewise",
  "inverse-time": "Inverse time",
};

/** The others come only with an imported model. */
const OFFERED: Schedule["type"][] = ["constant", "step", "cosine"];

const USUAL_FLOOR = 0.001;

/** What the fields do not show. */
function describe(schedule: Schedule): string | undefined {
  const share = (floor: number | undefined) => `${formatNumber(floor ?? USUAL_FLOOR)} of the set rate`;
  switch (schedule.type) {
    case "constant":
    case "step":
      return undefined;
    case "cosine":
      return schedule.floor === undefined ? undefined : `The rate falls to ${share(schedule.floor)}.`;
    case "exponential":
      return `The rate falls smoothly, by a factor of ${formatNumber(schedule.factor)} in ${formatCount(schedule.every)} steps.`;
    case "polynomial":
      return `The rate falls to ${share(schedule.floor)} in ${formatCount(schedule.steps)} steps, with a power of ${formatNumber(schedule.power)}.`;
    case "piecewise":
      return `The set rate is multiplied by ${schedule.boundaries.map((step, at) => `${formatNumber(schedule.factors[at])} from step ${formatCount(step)}`).join(", ")}.`;
    case "inverse-time":
      return `The rate is the set one over 1 + ${formatNumber(schedule.decay)} × steps / ${formatCount(schedule.every)}${schedule.staircase ? ", in stairs" : ""}.`;
  }
}

/** A schedule that fits the training that is planned or underway. */
export function scheduleFor(run: Run, type: Schedule["type"]): Schedule {
  const { step, stepsPerEpoch, settings } = run.trainer.status;
  const goal = run.leg.value?.goal;
  if (type === "constant") return { type };
  if (type === "cosine") return { type, steps: goal === undefined ? run.plannedSteps : Math.max(1, goal - step) };
  if (type === "step") return { type, every: Math.max(stepsPerEpoch, 100), factor: 0.5 };
  return settings.schedule;
}

export function ScheduleFields({ run }: { run: Run }) {
  const { schedule } = run.setup.value.settings;
  const words = describe(schedule);
  const set = (next: Schedule) => run.configure({ schedule: next });
  return (
    <>
      <SelectField
        label="Schedule"
        options={[...new Set([...OFFERED, schedule.type])].map((value) => ({ value, label: TITLES[value] }))}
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
      {words && <p class="muted small whole-row">{words}</p>}
    </>
  );
}
