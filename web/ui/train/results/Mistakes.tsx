// The examples that a model is most confidently wrong about.
import { formatPercent } from "../../kit";
import { ExampleImage, isImage } from "../ExampleImage";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { className, type Scoring } from "./use-scoring";

const MOST_IMAGES = 10;
const MOST_ROWS = 5;

export function Mistakes({ run, result }: { run: Run; result: Scoring["result"] }) {
  const { data } = run.trainer;
  if (!result?.mistakes.length) return null;
  const showsImages = isImage(data.shape);
  const hasLongNames = data.classes.some(({ name }) => name.length > 2);
  const key = <span class="muted small">{showsImages ? "true → predicted" : `in the ${result.split} set`}</span>;
  return (
    <Panel title="Worst mistakes" tools={key} class="mistakes">
      <ul class={`plain-list ${showsImages ? "examples" : "small breakable"} ${hasLongNames ? "long-names" : ""}`}>
        {result.mistakes.slice(0, showsImages ? MOST_IMAGES : MOST_ROWS).map((mistake) => {
          const { index, label, predicted, confidence, input } = mistake;
          const [truth, guess] = [className(run, label), className(run, predicted)];
          const story = `Example ${index + 1}: ${truth} taken for ${guess}, ${formatPercent(confidence, 0)} sure`;
          if (!showsImages) return <li key={index}>{story}</li>;
          return (
            <li key={index} title={story}>
              <ExampleImage values={input} shape={data.shape} label={story} />
              <div class="truncate">
                {truth}
                {hasLongNames ? <br /> : " "}→ <span class="wrong">{guess}</span>
              </div>
            </li>
          );
        })}
      </ul>
    </Panel>
  );
}
