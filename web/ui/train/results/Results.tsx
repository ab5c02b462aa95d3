// How well a model does on examples that it has not trained on.
import "./results.css";
import { Button, formatCount, formatNumber, formatPercent, Notice, Progress, Segmented } from "../../kit";
import { formatR2 } from "../format";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { Confusion } from "./Confusion";
import { LabelScores } from "./LabelScores";
import { Regression } from "./Regression";
import { className, type Scoring } from "./use-scoring";

const SPLITS = [
  { value: "dev", label: "Dev" },
  { value: "test", label: "Test" },
] as const;

export function Results({ run, scoring }: { run: Run; scoring: Scoring }) {
  const { split, choose, result, error, isSlow, request } = scoring;
  const { sizes } = run.trainer.data;
  const measure = result?.regression ? "R²" : "accuracy";
  const tools = sizes.dev > 0 && sizes.test > 0 && (
    <Segmented label="Set to score" options={SPLITS} value={split} onChange={choose} />
  );
  const absent =
    sizes[split] === 0
      ? "This data has no dev or test set to score the model on."
      : "The results appear here as the model trains.";
  return (
    <Panel title="Results" tools={tools} class="results">
      {error && <Notice tone="bad">{error.message}</Notice>}
      {result && (
        <div>
          <p>
            <output class="result-accuracy number" aria-label={`${result.split} ${measure}`} aria-live="off">
              {result.regression ? formatR2(result.r2) : formatPercent(result.accuracy, 2)}
            </output>{" "}
            {result.split} {measure}
          </p>
          {isSlow ? (
            <p class="muted small">Scoring the {split} set…</p>
          ) : (
            <p class="muted small number">
              Loss {formatNumber(result.loss, 3)} · {formatCount(sizes[result.split])} examples · step{" "}
              {formatCount(result.step)}
            </p>
          )}
        </div>
      )}
      {!result && (isSlow ? <Progress label="Scoring" /> : <p class="muted">{absent}</p>)}
      {request && (
        <div>
          <Button size="small" disabled={isSlow} onClick={request}>
            Score it now
          </Button>
        </div>
      )}
      {result && result.confusion.length > 0 && (
        <Confusion counts={result.confusion} nameOf={(index) => className(run, index)} />
      )}
      {result?.labels && <LabelScores labels={result.labels} />}
      {result?.regression && <Regression regression={result.regression} />}
    </Panel>
  );
}
