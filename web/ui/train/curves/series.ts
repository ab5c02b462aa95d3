// Turns runs' histories into the lines of a chart.
import type { Run } from "../runs/run";
import { runs } from "../runs/store";

const COLOURS = 6;

export interface Line {
  label: string;
  /** A token of styles/tokens.css. */
  colour: string;
  /** The dev set's lines are bolder, and mark each evaluation. */
  isDev: boolean;
  steps: number[];
  values: number[];
}

/** The colour of a run where several are shown together. */
export const seriesColour = (run: Run): string => `--series-${(runs.value.indexOf(run) % COLOURS) + 1}`;

/** Alone, a run's train and dev lines have a colour each. Overlaid, each run has one. */
export function linesOf(shown: Run[]): { loss: Line[]; accuracy: Line[] } {
  const isOverlay = shown.length > 1;
  const all = shown.map((run) => {
    const { train, dev } = run.status.value.history;
    const line = (isDev: boolean, values: number[]): Line => ({
      label: `${isOverlay ? `${run.identity.value.name} ` : ""}${isDev ? "dev" : "train"}`,
      colour: isOverlay ? seriesColour(run) : `--series-${isDev ? 2 : 1}`,
      isDev,
      steps: (isDev ? dev : train).map(({ step }) => step),
      values,
    });
    const losses = (points: { loss: number }[]) => points.map(({ loss }) => loss);
    const accuracies = dev.map(({ accuracy }) => accuracy);
    return { loss: [line(false, losses(train)), line(true, losses(dev))], accuracy: line(true, accuracies) };
  });
  return { loss: all.flatMap(({ loss }) => loss), accuracy: all.map(({ accuracy }) => accuracy) };
}
