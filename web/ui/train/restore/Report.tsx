// What a restore does to each variable.
import type { RestoreReport } from "../../../api";
import { Badge, Button, formatShape, LongTable, type Tone } from "../../kit";

interface Line {
  name: string;
  outcome: string;
  tone?: Tone;
  detail?: string;
  /** An unused variable that may be the one that is meant. */
  near?: string;
}

interface Props {
  report: RestoreReport;
  /** For variables restored earlier in this dialog, the name of their source. */
  earlier: ReadonlyMap<string, string>;
  onMatch: (matches: { from: string; to: string }[]) => void;
}

function linesOf(report: RestoreReport, earlier: Props["earlier"]): Line[] {
  const near = new Map(report.suggestions.map(({ missing, unused }) => [missing, unused]));
  return [
    ...report.shapes.map(({ name, model, source }): Line => {
      const isTransposed = model.join() === source.toReversed().join();
      const detail = `${formatShape(model)} here, ${formatShape(source)} there${isTransposed ? ": transposed" : ""}`;
      return { name, outcome: "wrong shape", tone: "bad", detail };
    }),
    ...report.restored.map((name): Line => {
      if (report.ambiguous.includes(name))
        return { name, outcome: "unsure", tone: "warn", detail: "fits either layout" };
      const detail = report.converted.includes(name) ? "converted from TensorFlow's layout" : undefined;
      return { name, outcome: "restored", tone: "good", detail };
    }),
    ...report.missing.map((name): Line => {
      const detail = earlier.has(name) ? `keeps what came from ${earlier.get(name)}` : "keeps its value";
      return { name, outcome: "missing", tone: "warn", detail, near: near.get(name) };
    }),
    ...report.unused.map((name): Line => ({ name, outcome: "unused", detail: "not in the model" })),
  ];
}

export function Report({ report, earlier, onMatch }: Props) {
  const { restored, missing, unused, mismatched, suggestions } = report;
  const matchAll = () => onMatch(suggestions.map((pair) => ({ from: pair.unused, to: pair.missing })));
  const detailOf = ({ name, near, detail }: Line) =>
    near === undefined ? (
      detail
    ) : (
      <button type="button" class="link" onClick={() => onMatch([{ from: near, to: name }])}>
        Take {near}
      </button>
    );
  return (
    <>
      <div class="row">
        <output class="grow" aria-label="Outcome">
          {restored.length} restored, {missing.length} missing, {unused.length} unused, {mismatched.length} of the wrong
          shape
        </output>
        {suggestions.length > 1 && (
          <Button size="small" onClick={matchAll}>
            Take all {suggestions.length} near matches
          </Button>
        )}
      </div>
      <div class="restore-table">
        <LongTable
          label="What restoring would do"
          items={linesOf(report, earlier)}
          columns={[
            { title: "Variable", width: "minmax(0, 3fr)", cell: ({ name }) => name },
            { title: "Would be", width: "104px", cell: ({ tone, outcome }) => <Badge tone={tone}>{outcome}</Badge> },
            { title: "Note", width: "minmax(0, 4fr)", cell: detailOf },
          ]}
        />
      </div>
    </>
  );
}
