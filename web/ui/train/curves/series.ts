// Turns runs' histories into the lines of a chart.
import type { History, Score } from "../../../api";
import type { Run } from "../runs/run";
import { runs } from "../runs/store";

const COLOURS = 6;
/** Across the whole axis. Batch losses are noisy, and more points than this draw a band instead of a line. */
const TRAIN_POINTS = 110;
/** A long run's axis starts at about this many steps, and doubles as the run fills it. */
const SHORTEST_AXIS = 5000;

export interface Line {
  label: string;
  /** A token of styles/tokens.css. */
  colour: string;
  /** The dev set's lines are bolder, and mark each evaluation. */
  isDev: boolean;
  /** It ends before the last change to the model or its data, so its end says nothing of the model as it is. */
  isOutdated: boolean;
  steps: number[];
  values: number[];
}

/** The colour of a run where several are shown together. */
export const seriesColour = (run: Run): string => `--series-${(runs.value.indexOf(run) % COLOURS) + 1}`;

/** The steps that a chart of these runs spans. An imported run starts where its framework stopped. */
export function axisOf(shown: Run[]): { start: number; end: number } {
  const spans = shown.map((run) => {
    const { step, history } = run.status.value;
    const [first, second] = history.train;
    const start = first ? Math.max(0, first.step - (second ? second.step - first.step : 1)) : step;
    let length = (run.leg.value?.goal ?? step) - start || run.plannedSteps;
    while (length / 2 >= Math.max(step - start, SHORTEST_AXIS)) length /= 2;
    return { start, end: start + Math.ceil(length) };
  });
  return { start: Math.min(...spans.map(({ start }) => start)), end: Math.max(...spans.map(({ end }) => end)) };
}

/** The mean loss of each stretch of `width` steps, at its last step. The last also takes in what is left over. */
function averaged(points: History["train"], width: number): History["train"] {
  const [first, second] = points;
  const size = Math.max(1, Math.round(width / (first && second ? second.step - first.step : width)));
  const count = Math.max(Math.min(1, points.length), Math.floor(points.length / size));
  return Array.from({ length: count }, (_, at) => {
    const some = points.slice(at * size, at === count - 1 ? undefined : (at + 1) * size);
    return { step: some.at(-1)?.step ?? 0, loss: some.reduce((sum, { loss }) => sum + loss, 0) / some.length };
  });
}

function trainCurve(run: Run, { start, end } = axisOf([run]), points = run.status.value.history.train) {
  return averaged(points, (end - start) / TRAIN_POINTS);
}

/** The end of the train curve. Steps from before the last edit were another model's, and do not count. */
export function recentTrainLoss(run: Run): number | undefined {
  const { history, revisedAt } = run.status.value;
  const own = history.train.filter((_, at) => (history.train[at - 1]?.step ?? revisedAt) >= revisedAt);
  return trainCurve(
    run,
    axisOf([run]),
    own.filter(({ step }) => step > revisedAt),
  ).at(-1)?.loss;
}

type Figure = keyof Score;

/** Alone, each of a run's lines has a colour. Overlaid, each run has one. */
function lineOf(run: Run, isOverlay: boolean, label: string, series: number) {
  return {
    label: isOverlay ? `${run.identity.value.name} ${label}` : label,
    colour: isOverlay ? seriesColour(run) : `--series-${series}`,
  };
}

/** One figure of the dev set, for each run that has it. */
export function devLines(shown: Run[], figure: Figure, label = "dev", series = 2): Line[] {
  return shown.flatMap((run) => {
    const points = run.status.value.history.dev;
    const values = points.map((point) => point[figure] ?? Number.NaN);
    if (points.length > 0 && values.every(Number.isNaN)) return [];
    const steps = points.map(({ step }) => step);
    return {
      ...lineOf(run, shown.length > 1, label, series),
      isDev: true,
      isOutdated: !run.status.value.latest,
      steps,
      values,
    };
  });
}

export function lossLines(shown: Run[]): Line[] {
  const axis = axisOf(shown);
  const isOverlay = shown.length > 1;
  return shown.flatMap((run) => {
    const { latest, revisedAt } = run.status.value;
    const line = (points: History["train"], isDev: boolean): Line => ({
      ...lineOf(run, isOverlay, isDev ? "dev" : "train", isDev ? 2 : 1),
      isDev,
      isOutdated: isDev ? !latest : (points.at(-1)?.step ?? 0) <= revisedAt,
      steps: points.map(({ step }) => step),
      values: points.map(({ loss }) => loss),
    });
    return [line(trainCurve(run, axis), false), line(run.status.value.history.dev, true)];
  });
}
