// What was read or assumed to make a model of another framework's checkpoint, and the rival readings.
import "./imported.css";
import type { ImportRecord, ImportReport } from "../../../api";
import { Badge, Button, formatCount, formatNumber, formatPercent, Notice, plural } from "../../kit";
import { Panel } from "../Panel";
import { showUnderSourceNames } from "../runs/actions";
import type { Run } from "../runs/run";
import { LOSSES } from "../settings/optimizers";
import { SettledSelect } from "../settings/SettledSelect";
import { showAssumptionsDialog } from "./AssumptionsDialog";
import { canImportAgain, importAgain } from "./import-again";
import { Remark } from "./Remark";

const NO_CORRECTIONS = { model: undefined, convention: undefined };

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
            <th class="right">{run.isAsImported.value ? "Loss" : "Loss when imported"}</th>
            <th class="right">Accuracy</th>
            <th>
              <span class="visually-hidden">Choice</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {candidates.map(({ model, convention, description, loss, accuracy }, at) => (
            <tr key={description}>
              <td>{description}</td>
              <td class="right">{formatNumber(loss, 3)}</td>
              <td class="right">{accuracy === undefined ? "–" : formatPercent(accuracy)}</td>
              <td class="right">
                {at > 0 && canImportAgain(run) && (
                  <Button
                    size="small"
                    aria-label={`Use ${description}`}
                    onClick={() => importAgain(run, { model, convention })}
                  >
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

function BetterOrder({ run, order }: { run: Run; order: NonNullable<ImportReport["betterOrder"]> }) {
  const use = (
    <Button size="small" variant="primary" onClick={() => importAgain(run, {}, { classes: order.classes })}>
      Use this order
    </Button>
  );
  return (
    <Notice tone="warn" actions={use}>
      The model's outputs seem to stand for <strong>{order.classes.join(", ")}</strong>, in that order. It then gets{" "}
      {formatPercent(order.accuracy, 0)} of a sample right.
    </Notice>
  );
}

/** What the report says of the model's scores holds only for as long as the model and its data are unchanged. */
function Warnings({ run, record: { report, data } }: { run: Run; record: ImportRecord }) {
  const isCurrent = run.isAsImported.value;
  const nearChance = report.nearChance && report.warnings[0];
  const others = report.warnings.slice(nearChance ? 1 : 0);
  const order = isCurrent && report.betterOrder;
  const { name } = run.trainer.data;
  const isUntested = report.basis === "guessed" && report.nearChance && data !== name;
  const guessAgain = canImportAgain(run) && (
    <Button size="small" onClick={() => importAgain(run, {})}>
      Guess again on this data
    </Button>
  );
  return (
    <>
      {order && <BetterOrder run={run} order={order} />}
      {isCurrent && nearChance && !order && (
        <Notice tone="bad">
          <Remark text={nearChance} />
        </Notice>
      )}
      {isUntested && (
        <Notice tone="warn" actions={guessAgain}>
          The layers were guessed on {data}, which could not confirm them. They have not been tested on {name}.
        </Notice>
      )}
      {others.map((warning) => (
        <Notice key={warning} tone="warn">
          <Remark text={warning} />
        </Notice>
      ))}
    </>
  );
}

export function ImportPanel({ run }: { run: Run }) {
  const record = run.trainer.importRecord;
  if (!record) return null;
  const { report } = record;
  // Once training has begun, the curves matter more.
  const hasTrained = run.isTraining.value || run.setup.value.step > record.step;
  const isGuess = report.basis === "guessed" && !report.family;
  const guess = isGuess && <Badge tone="warn">A guess</Badge>;
  return (
    <Panel
      title={`Imported from ${report.framework}`}
      tools={guess}
      class={hasTrained ? "import-done" : "import-fresh"}
    >
      <Warnings run={run} record={record} />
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
      {isGuess && canImportAgain(run) && (
        <div class="train-fields assumed-scaling">
          <SettledSelect
            label="Guess again, as trained with"
            options={LOSSES}
            value={report.loss}
            onChange={(loss) => importAgain(run, { ...NO_CORRECTIONS, loss })}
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
        <Button size="small" icon="edit" disabled={!canImportAgain(run)} onClick={() => showAssumptionsDialog(run)}>
          Edit the assumptions…
        </Button>
        <Button size="small" icon="undo" onClick={() => showUnderSourceNames(run)}>
          Export under the source's names
        </Button>
      </div>
      {!canImportAgain(run) && (
        <p class="muted small">The model has changed since. To read the file in another way, open it again.</p>
      )}
    </Panel>
  );
}
