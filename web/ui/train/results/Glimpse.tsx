// A few test images with what the model makes of them, from its first step on.
import { useRef } from "preact/hooks";
import { formatPercent, useTask } from "../../kit";
import { activeTab } from "../../state";
import { ExampleImage, isImage } from "../ExampleImage";
import { parametersOf } from "../layers/ModelGraph";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { className } from "./use-scoring";

const EXAMPLES = 16;
/** A glimpse runs a few hundred examples, which is quick only up to about these sizes. */
const MOST_PIXELS = 32 * 32;
const MOST_PARAMETERS = 500_000;
/** After each glimpse, training has this many times as long to itself. */
const TRAINING_SHARE = 15;

export function canGlimpse(run: Run): boolean {
  const { shape, sizes, targetShape } = run.trainer.data;
  const { outputs, layers } = run.setup.value;
  const [, rows = 0, columns = 0] = shape;
  const isSmall = rows * columns <= MOST_PIXELS && parametersOf(layers) <= MOST_PARAMETERS;
  return isImage(shape) && isSmall && outputs === "classes" && targetShape.length === 0 && sizes.test > 0;
}

export function Glimpse({ run }: { run: Run }) {
  const pacing = useRef({ step: -1, notBefore: 0 });
  const { step } = run.status.value;
  // Most of the learning happens in the first steps, so a doubling of them does not wait its turn.
  const isDue = performance.now() >= pacing.current.notBefore || step > 2 * pacing.current.step;
  if (isDue && activeTab.value === "train") pacing.current.step = step;
  const { revision } = run.setup.value;
  const task = useTask(async () => {
    const start = performance.now();
    pacing.current.notBefore = Number.POSITIVE_INFINITY;
    try {
      return { ...(await run.trainer.glimpse(EXAMPLES)), revision };
    } finally {
      pacing.current.notBefore = start + (performance.now() - start) * (TRAINING_SHARE + 1);
    }
  }, [pacing.current.step, run.version.value]);

  const latest = task.latest?.revision === revision ? task.latest : undefined;
  const { shape, classes } = run.trainer.data;
  const hasLongNames = classes.some(({ name }) => name.length > 2);
  const accuracy = latest && (
    <p class="muted small">
      <output class="number" aria-label="Accuracy on a sample" aria-live="off">
        {formatPercent(latest.accuracy, 0)}
      </output>{" "}
      right, on a sample
    </p>
  );
  return (
    <Panel title={typeof run.data === "object" ? "Test images" : "Test digits"} tools={accuracy} class="glimpse">
      <ul class={`plain-list examples ${hasLongNames ? "long-names" : ""}`}>
        {latest?.examples.map(({ input, label, predicted, confidence }, at) => {
          const guess = className(run, predicted);
          const story = `${className(run, label)}, read as ${guess}, ${formatPercent(confidence, 0)} sure`;
          return (
            <li key={at} title={story}>
              <ExampleImage values={input} shape={shape} label={story} />
              <div class={`truncate ${label === predicted ? "" : "wrong"}`}>{guess}</div>
            </li>
          );
        })}
      </ul>
    </Panel>
  );
}
