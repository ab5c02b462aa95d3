// A model's accuracy and confusion matrix.
import "./results.css";
import type { DataSummary } from "../../../api";
import { Button, formatCount, formatNumber, formatPercent, Notice, Progress, Segmented } from "../../kit";
import { Panel } from "../Panel";
import { Confusion } from "./Confusion";
import { className, type Scoring } from "./use-scoring";

const SPLITS = [
  { value: "dev", label: "Dev" },
  { value: "test", label: "Test" },
] as const;

export function Results({ data, scoring }: { data: DataSummary; scoring: Scoring }) {
  const { split, choose, result, error, isSlow, request } = scoring;
  const { sizes } = data;
  const tools = sizes.dev > 0 && sizes.test > 0 && (
    <Segmented label="Set to score" options={SPLITS} value={split} onChange={choose} />
  );
  const absent =
    sizes[split] === 0
      ? "This data has no dev or test set to score the model on."
      : "The accuracy and the confusion matrix appear here as the model trains.";
  return (
    <Panel title="Results" tools={tools}>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {result && (
        <div>
          <p>
            <output class="result-accuracy number" aria-label={`${result.split} accuracy`} aria-live="off">
              {formatPercent(result.accuracy, 2)}
            </output>{" "}
            {result.split} accuracy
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
      {result && <Confusion counts={result.confusion} nameOf={(index) => className(data, index)} />}
    </Panel>
  );
}
