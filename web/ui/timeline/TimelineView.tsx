// Any number of checkpoints of one run: which they are, where the run first went wrong, and how each weight changed.
import "./timeline.css";
import { type Task, type Timeline, timeline } from "../../api";
import { Button, Checkbox, Notice, Placeholder, plural, SelectField, TaskStatus, useTask } from "../kit";
import { current, inspectSource, pickAndOpen, type Source, sources } from "../state";
import { allSeries, chosenIds, followCards, seriesOf } from "./series";
import { stepName } from "./steps";
import { Tracks } from "./Tracks";

const MOST_TROUBLES = 50;

interface Followed {
  parts: Source[];
  timeline: Timeline;
}

/** So that coming back to the tab reads nothing again. */
let last: Followed | undefined;

const areSame = (a: Source[], b: Source[]) =>
  a.length === b.length && a.every(({ identity }, at) => identity === b[at]?.identity);

async function follow(parts: Source[], task: Task): Promise<Followed> {
  if (last && areSame(last.parts, parts)) return last;
  const checkpoints = [];
  for (const part of parts) checkpoints.push(await part.load(task));
  last = { parts, timeline: await timeline(checkpoints, task) };
  return last;
}

function Choice({ parts }: { parts: Source[] }) {
  const ids = parts.map(({ id }) => id);
  const series = allSeries.value;
  const matching = series.findIndex((other) => other.ids.join() === ids.join());
  const options = [
    ...(matching < 0 ? [{ value: "-1", label: "Your own choice", disabled: true }] : []),
    ...series.map(({ label }, at) => ({ value: String(at), label })),
  ];
  const choose = (chosen: string[] | undefined) => {
    chosenIds.value = chosen;
  };
  return (
    <div class="timeline-choice">
      {series.length > 0 && (
        <SelectField
          label="Run"
          value={String(matching)}
          options={options}
          onChange={(at) => choose(series[Number(at)]?.ids)}
        />
      )}
      <details>
        <summary>
          {ids.length} of {plural(sources.value.length, "checkpoint")} chosen
        </summary>
        <div class="timeline-sources">
          {sources.value.map(({ id, label }) => (
            <Checkbox
              key={id}
              label={label}
              value={ids.includes(id)}
              onChange={(isOn) => choose(isOn ? [...ids, id] : ids.filter((other) => other !== id))}
            />
          ))}
        </div>
      </details>
    </div>
  );
}

function Verdict({ parts, timeline }: Followed) {
  const { steps, firstTrouble, basis } = timeline;
  const step = firstTrouble === undefined ? undefined : steps[firstTrouble];
  const source = step && parts[step.part];
  if (firstTrouble === undefined || !step || !source) {
    return (
      <Notice tone="good">
        No sign of trouble from {stepName(timeline, 0)} to {stepName(timeline, steps.length - 1)}. {basis}
      </Notice>
    );
  }
  const sound = steps[firstTrouble - 1];
  return (
    <Notice tone="warn">
      <strong>
        Something {sound ? "first went" : "is already"} wrong at {stepName(timeline, firstTrouble)}
      </strong>{" "}
      ({source.label}). {sound && `The last sound checkpoint is ${parts[sound.part]?.label}.`} {basis}
      <ul class="plain-list timeline-troubles" aria-label="Troubles" tabIndex={0}>
        {step.troubles.slice(0, MOST_TROUBLES).map((trouble) => {
          const { message, variable, index } = trouble;
          return (
            <li key={trouble}>
              {message}{" "}
              {variable !== undefined && (
                <button type="button" class="link" onClick={() => inspectSource(source.id, variable, index)}>
                  Show
                </button>
              )}
            </li>
          );
        })}
        {step.troubles.length > MOST_TROUBLES && <li>Check that checkpoint to see the rest.</li>}
      </ul>
    </Notice>
  );
}

export function TimelineView() {
  const likeliest = (current.value && seriesOf(current.value)) ?? allSeries.value[0];
  const ids = chosenIds.value ?? likeliest?.ids ?? [];
  const parts = ids.flatMap((id) => sources.value.find((source) => source.id === id) ?? []);
  const task = useTask(
    (options) => (parts.length > 1 ? follow(parts, options) : undefined),
    parts.map(({ identity }) => identity),
  );
  const followed = task.value;
  return (
    <>
      <div class="panel-head stack">
        {sources.value.length > 0 && <Choice parts={parts} />}
        <TaskStatus task={task} label={`Reading ${plural(parts.length, "checkpoint")}`} />
        {followed && <Verdict {...followed} />}
      </div>
      {followed && <Tracks key={followed} timeline={followed.timeline} />}
      {parts.length < 2 && (
        <Placeholder icon="chart" title="Follow a run through its checkpoints">
          <p>Drop two or more of them, or their folder, to see how each layer moved and when something went wrong.</p>
          <Button icon="file" onClick={() => pickAndOpen({ show: false }).then(followCards)}>
            Choose files
          </Button>
        </Placeholder>
      )}
    </>
  );
}
