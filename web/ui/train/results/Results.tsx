// How well a model does on examples it has not trained on. It follows the dev set while training, and is worked out at rest.
import "./results.css";
import { useRef, useState } from "preact/hooks";
import type { Analysis, DataSummary } from "../../../api";
import { Button, formatCount, formatNumber, formatPercent, Notice, Progress, Segmented, useTask } from "../../kit";
import { ExampleImage, isImage } from "../ExampleImage";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { Confusion } from "./Confusion";

const MOST_MISTAKES = 10;
const SPLITS = [
  { value: "dev", label: "Dev" },
  { value: "test", label: "Test" },
] as const;

type Split = (typeof SPLITS)[number]["value"];

/** A model may have more outputs than the data has classes. */
export const className = (data: DataSummary, index: number): string => data.classes[index]?.name ?? `output ${index}`;

function Mistakes({ data, mistakes }: { data: DataSummary; mistakes: Analysis["mistakes"] }) {
  const showsImages = isImage(data.shape);
  return (
    <div class="stack tight">
      <h4 class="legend">Worst mistakes: true → predicted</h4>
      <ul class={showsImages ? "plain-list examples" : "plain-list small"} aria-label="Worst mistakes">
        {mistakes.slice(0, MOST_MISTAKES).map(({ index, label, predicted, confidence, input }) => {
          const [truth, guess] = [className(data, label), className(data, predicted)];
          const story = `Example ${index + 1}: ${truth} taken for ${guess}, ${formatPercent(confidence, 0)} sure`;
          if (!showsImages) return <li key={index}>{story}</li>;
          return (
            <li key={index} title={story}>
              <ExampleImage values={input} shape={data.shape} label={story} />
              <div class="truncate">
                {truth} → <span class="wrong">{guess}</span>
              </div>
            </li>
          );
        })}
      </ul>
    </div>
  );
}

export function Results({ run }: { run: Run }) {
  const { trainer } = run;
  const { data } = trainer;
  const isTraining = run.isTraining.value;
  const checksDev = data.sizes.dev > 0 && run.setup.value.settings.devEvery > 0;
  const [chosen, setChosen] = useState<{ whileTraining?: Split; atRest?: Split }>({});
  const [requests, setRequests] = useState(0);

  const usual = data.sizes.test === 0 || (isTraining && checksDev) ? "dev" : "test";
  const when = isTraining ? "whileTraining" : "atRest";
  const split = chosen[when] ?? usual;
  const size = data.sizes[split];
  // The dev checks that training makes anyway, so following them costs no speed.
  const isLive = isTraining && checksDev && split === "dev";

  const task = useTask(() => {
    if (isLive) return trainer.lastDevAnalysis().then((analysis) => analysis && { ...analysis, split });
    const isWanted = isTraining ? requests > 0 || chosen.whileTraining : run.hasLearned.value;
    if (size === 0 || !isWanted) return undefined;
    const { step } = trainer.status;
    return trainer.analyse(split).then((analysis) => ({ ...analysis, split, step }));
  }, [split, requests, run.revision.value, isLive && run.devStep.value]);
  // Until the first dev check of this training, what was there before stays.
  const shown = useRef(task.latest);
  shown.current = task.error ? undefined : (task.latest ?? shown.current);
  const result = shown.current;

  const tools = data.sizes.dev > 0 && data.sizes.test > 0 && (
    <Segmented
      label="Set to score"
      options={SPLITS}
      value={split}
      onChange={(value) => setChosen({ ...chosen, [when]: value })}
    />
  );
  const ask = (
    <Button size="small" onClick={() => setRequests(requests + 1)}>
      Score it now
    </Button>
  );
  return (
    <Panel title="Results" tools={tools}>
      {task.error && <Notice tone="bad">{task.error.message}</Notice>}
      {result && (
        <div>
          <p>
            <output class="result-accuracy number" aria-label={`${result.split} accuracy`}>
              {formatPercent(result.accuracy, 2)}
            </output>{" "}
            {result.split} accuracy
          </p>
          <p class="muted small number">
            Loss {formatNumber(result.loss)} on {formatCount(data.sizes[result.split])} examples, at step{" "}
            {formatCount(result.step)}
          </p>
        </div>
      )}
      {task.slow && !isLive && <Progress label="Scoring" />}
      {size === 0 && <p class="muted">This data has no dev or test set to score the model on.</p>}
      {size > 0 && !result && (isLive || !task.slow) && (
        <p class="muted">Accuracy, the confusion matrix and the worst mistakes appear here as the model trains.</p>
      )}
      {size > 0 && !task.slow && isTraining && !isLive && <div>{ask}</div>}
      {result && <Confusion counts={result.confusion} nameOf={(index) => className(data, index)} />}
      {result && result.mistakes.length > 0 && <Mistakes data={data} mistakes={result.mistakes} />}
    </Panel>
  );
}
