// Tries the model on the user's own handwriting.
import { useState } from "preact/hooks";
import { Button, formatPercent, Notice, useTask } from "../../kit";
import { ExampleImage } from "../ExampleImage";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { DrawingPad, PAD_SIZE } from "./DrawingPad";
import { className } from "./use-scoring";

const RUNNERS_UP = 2;

export const canReadDrawings = (run: Run): boolean =>
  run.trainer.data.shape.join() === "1,28,28" && run.setup.value.outputs === "classes";

export function DrawingPanel({ run }: { run: Run }) {
  const { data } = run.trainer;
  const [ink, setInk] = useState<Uint8Array>();
  const [sheet, setSheet] = useState(0);
  const task = useTask(() => ink && run.trainer.recognise(ink, PAD_SIZE), [ink, run.version.value, run.devStep.value]);

  const seen = ink && task.latest;
  const [first, ...others] = Array.from(seen?.probabilities ?? [], (chance, at) => ({
    name: className(run, at),
    chance,
  })).sort((a, b) => b.chance - a.chance);
  const clear = () => {
    setInk(undefined);
    setSheet(sheet + 1);
  };
  const tools = (
    <Button size="small" icon="erase" onClick={clear}>
      Clear
    </Button>
  );
  return (
    <Panel
      title={typeof run.data === "object" ? "Draw an example" : "Draw a digit"}
      tools={tools}
      class="drawing-panel"
    >
      <div class="drawing">
        <DrawingPad sheet={sheet} onInk={setInk} />
        <div class="stack tight">
          <div class="drawing-verdict">
            <output class="truncate" aria-label="Recognised as">
              {first?.name}
            </output>
            {seen && <ExampleImage values={seen.input} shape={data.shape} label="What the model is given" />}
          </div>
          {!first && <p class="muted small">Draw in the square, and the model reads it.</p>}
          {(first ? [first, ...others.slice(0, RUNNERS_UP)] : []).map(({ name, chance }) => (
            <div key={name} class="chance small number" style={{ "--share": formatPercent(chance) }}>
              <span class="truncate">{name}</span> {formatPercent(chance, 0)}
            </div>
          ))}
        </div>
      </div>
      {task.error && <Notice tone="bad">{task.error.message}</Notice>}
    </Panel>
  );
}
