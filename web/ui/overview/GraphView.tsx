// The model's layers. A click on one, or on a block, ticks its variables.
import { type Checkpoint, type Drawing, drawModel, type Task } from "../../api";
import { Icon, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { ModelGraph } from "../train/layers/ModelGraph";
import { selectVariables } from "../variables/selecting";

/** So that coming back from a variable starts no worker. */
const drawings = new WeakMap<Checkpoint, Drawing>();

async function drawingOf(checkpoint: Checkpoint, task: Task): Promise<Drawing> {
  const drawing = drawings.get(checkpoint) ?? (await drawModel(checkpoint, task));
  drawings.set(checkpoint, drawing);
  return drawing;
}

function Graph({ open, drawing }: { open: OpenCheckpoint; drawing: Drawing }) {
  const { model, outline, layers, basis } = drawing;
  const ticked = open.ticked.value;
  const byLayer = new Map(model.layers.map(({ name }, at) => [name, layers[at]?.variables ?? []]));
  const variablesOf = (names: string[]) => names.flatMap((name) => byLayer.get(name) ?? []);
  // The mark tells a click on its row which layers the row stands for.
  const marksOf = (names: string[]) => {
    const variables = variablesOf(names);
    const isTicked = variables.length > 0 && variables.every((name) => ticked.has(name));
    return (
      <span class="graph-mark" data-layers={JSON.stringify(names)} data-ticked={isTicked}>
        {isTicked && <Icon name="check" size={13} />}
      </span>
    );
  };
  const select = (click: MouseEvent) => {
    const mark = (click.target as Element).closest("li")?.querySelector<HTMLElement>(".graph-mark");
    const variables = variablesOf(JSON.parse(mark?.dataset.layers ?? "[]"));
    if (variables.length > 0) selectVariables(open, variables, click);
  };
  return (
    <>
      <p class="muted small">{basis}</p>
      <div class="overview-graph" data-shapes={model.input !== undefined} onClickCapture={select}>
        <ModelGraph
          model={model}
          outline={outline}
          infos={layers.map(({ output, parameters }) => ({ output, parameters, frozen: false }))}
          input={model.input ?? []}
          marksOf={marksOf}
        />
      </div>
    </>
  );
}

export function GraphView({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const task = useTask((options) => drawingOf(checkpoint, options), [checkpoint]);
  return task.value ? <Graph open={open} drawing={task.value} /> : <TaskStatus task={task} label="Reading the graph" />;
}
