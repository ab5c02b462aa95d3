// One variable: what it is for, its statistics, and its values as pictures and as numbers.
import { useState } from "preact/hooks";
import type { Checkpoint, Description, Variable } from "../../api";
import { showExportDialog } from "../edit/ExportDialog";
import { showRenameDialog } from "../edit/RenameDialog";
import { attempt, Badge, Button, CopyButton, formatBytes, formatShape, Notice, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { AxisPickers, type Plane } from "./AxisPickers";
import { Heatmap } from "./Heatmap";
import { Statistics } from "./Statistics";
import { Tiles } from "./Tiles";
import { ValueGrid } from "./ValueGrid";

export interface Subject {
  checkpoint: Checkpoint;
  variable: Variable;
}

type Props = Subject & { open: OpenCheckpoint };

function Links({ open, title, names }: { open: OpenCheckpoint; title: string; names: string[] }) {
  const variables = names.flatMap((name) => open.variablesByName.value.get(name) ?? []);
  if (variables.length === 0) return null;
  return (
    <p class="links small">
      <span class="muted">{title}</span>
      {variables.map(({ name, label }) => (
        <button key={name} type="button" class="link" onClick={() => open.inspect(name)}>
          {label ?? name}
        </button>
      ))}
    </p>
  );
}

function Values({ open, description, ...subject }: Props & { description: Description }) {
  const { shape, dtype } = subject.variable;
  const { rowAxis, columnAxis, tiles } = description;
  const at = open.inspectedAt.value;
  const [plane, setPlane] = useState<Plane>({ rowAxis, columnAxis, index: at ?? shape.map(() => 0) });
  const goTo = (index: number[]) => setPlane({ ...plane, index });
  const hasPicture = dtype !== "string" && shape.some((length) => length > 1);
  const overview = (
    <>
      <Statistics open={open} {...subject} onGoTo={goTo} />
      {tiles && <Tiles {...subject} tiles={tiles} />}
    </>
  );
  // Someone who came for one place sees it without scrolling.
  return (
    <>
      {!at && overview}
      {shape.length > 1 && <AxisPickers shape={shape} plane={plane} onChange={setPlane} />}
      {hasPicture && (
        <Heatmap
          key={`${plane.rowAxis},${plane.columnAxis}`}
          {...subject}
          plane={plane}
          startsClose={at !== undefined}
          onGoTo={goTo}
        />
      )}
      <ValueGrid {...subject} plane={plane} onGoTo={goTo} />
      {at && overview}
    </>
  );
}

export function VariableView(props: Props) {
  const { open, checkpoint, variable } = props;
  const { name, label, shape, owner, note, damage } = variable;
  const task = useTask(() => checkpoint.describe(name), [checkpoint, name]);
  const description = task.value;
  const exportIt = () =>
    attempt("Selecting", async () => showExportDialog(await checkpoint.select([name]), label ?? name, "npy"));
  return (
    <>
      <div class="stack tight">
        <div class="row inspector-facts">
          <Badge tone="info">{variable.role}</Badge>
          <Badge>{variable.dtype}</Badge>
          <Badge>{shape.length === 1 ? `length ${shape[0]}` : formatShape(shape)}</Badge>
          <Badge>{formatBytes(variable.bytes)}</Badge>
        </div>
        {description?.job && <strong class="inspector-job">{description.job}</strong>}
        {description && <p class="breakable">{description.explanation}</p>}
        {note && !description?.explanation.includes(note) && <Notice tone="warn">{note}</Notice>}
        <Links open={open} title="Belongs to" names={owner === undefined ? [] : [owner]} />
        <Links open={open} title="Slots" names={description?.slots ?? []} />
        <div class="exact-key">
          <code class="grow breakable">{name}</code>
          <CopyButton label="Copy the exact key" text={name} />
        </div>
        <div class="row">
          <Button size="small" icon="download" onClick={exportIt}>
            Export this variable
          </Button>
          <Button size="small" icon="edit" onClick={() => showRenameDialog(open, [name])}>
            Rename it
          </Button>
        </div>
      </div>
      <TaskStatus task={task} label="Reading" />
      {damage && <Notice tone="bad">{damage}</Notice>}
      {shape.includes(0) && <p class="muted">It holds no values.</p>}
      {description && !damage && !shape.includes(0) && (
        <Values key={open.inspectedAt.value} {...props} description={description} />
      )}
    </>
  );
}
