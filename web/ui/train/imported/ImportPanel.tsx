// What was read or assumed to make a model of another framework's checkpoint, and the rival readings.
import "./imported.css";
import type { ImportReport } from "../../../api";
import { Badge, Button, formatCount, formatNumber, formatPercent, Notice, plural } from "../../kit";
import { Panel } from "../Panel";
import { importAgain, showUnderSourceNames } from "../runs/actions";
import type { Run } from "../runs/run";
import { LOSSES } from "../settings/optimizers";
import { SettledSelect } from "../settings/SettledSelect";
import { showAssumptionsDialog } from "./AssumptionsDialog";
import { Remark } from "./Remark";

function basisOf({ basis, family, tried, examples }: ImportReport): string {
  if (family && basis !== "given") return `The weights have the names and shapes of ${family}.`;
  if (basis === "config") return "The file describes its own layers.";
  if (basis === "given") return "The layers and the input scaling are as you set them.";
  const ranked = examples > 0 ? `: ${plural(tried, "reading")} ranked on ${formatCount(examples)} dev examples` : "";
  return `The file holds weights only, so the model is a guess${ranked}.`;
}

function Candidates({ run, candidates }: { run: Run; candidates: ImportReport["candidates"] }) {
  return (
    <details>
      <summary>Other readings ({candidates.length - 1})</summary>
      <table class="table candidates" aria-label="Readings, by dev loss">
        <thead>
          <tr>
            <th>Reading</th>
            <th class="right">Loss</th>
            <th class="right">Accuracy</th>
            <th>
              <span class="visually-hidden">Choice</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {candidates.map(({ model, description, loss, accuracy }, at) => (
            <tr key={description}>
              <td>{description}</td>
              <td class="right">{formatNumber(loss, 3)}</td>
              <td class="right">{accuracy === undefined ? "–" : formatPercent(accuracy)}</td>
              <td class="right">
                {at > 0 && (
                  <Button size="small" aria-label={`Use ${description}`} onClick={() => importAgain(run, { model })}>
                    Use
                  </Button>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

export function ImportPanel({ run }: { run: Run }) {
  if (!run.imported) return null;
  const { report } = run.imported;
  // Once training has begun, the curves matter more.
  const hasTrained = run.isTraining.value || run.setup.value.step > run.imported.step;
  const isGuess = report.basis === "guessed" && !report.family;
  const guess = isGuess && <Badge tone="warn">A guess</Badge>;
  return (
    <Panel
      title={`Imported from ${report.framework}`}
      tools={guess}
      class={hasTrained ? "import-done" : "import-fresh"}
    >
      {report.warnings.map((warning, at) => (
        <Notice key={warning} tone={report.nearChance && at === 0 ? "bad" : "warn"}>
          <Remark text={warning} />
        </Notice>
      ))}
      <p class="muted">
        {basisOf(report)} {report.optimizer}
      </p>
      {report.assumptions.length > 0 && (
        <dl class="assumptions">
          {report.assumptions.map(({ topic, choice }) => (
            <div key={topic}>
              <dt class="muted small">{topic}</dt>
              <dd>{choice}</dd>
            </div>
          ))}
        </dl>
      )}
      {isGuess && (
        <div class="train-fields assumed-scaling">
          <SettledSelect
            label="Guess again, as trained with"
            options={LOSSES}
            value={report.loss}
            onChange={(loss) => importAgain(run, { loss })}
          />
        </div>
      )}
      {report.candidates.length > 1 && <Candidates run={run} candidates={report.candidates} />}
      <details>
        <summary>Names here and in the source</summary>
        <ul class="plain-list mono breakable">
          {report.variables.map(({ name, source }) => (
            <li key={name}>
              {name} <span class="muted">← {source}</span>
            </li>
          ))}
        </ul>
      </details>
      <div class="row">
        <Button size="small" icon="edit" onClick={() => showAssumptionsDialog(run)}>
          Edit the assumptions…
        </Button>
        <Button size="small" icon="undo" onClick={() => showUnderSourceNames(run)}>
          Export under the source's names
        </Button>
      </div>
    </Panel>
  );
}
