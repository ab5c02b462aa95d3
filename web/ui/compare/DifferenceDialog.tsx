// Where in one variable two checkpoints differ.
import { useState } from "preact/hooks";
import { type Checkpoint, type Description, difference, type Variable } from "../../api";
import { AxisPickers, type Plane } from "../inspector/AxisPickers";
import { Heatmap } from "../inspector/Heatmap";
import { Button, Dialog, showDialog, TaskStatus, useTask } from "../kit";

interface PictureProps {
  checkpoint: Checkpoint;
  description: Description;
  /** An element of the plane to show first. */
  index: number[] | undefined;
}

function Picture({ checkpoint, description, index }: PictureProps) {
  const variable = checkpoint.variables[0] as Variable;
  const { rowAxis, columnAxis } = description;
  const [plane, setPlane] = useState<Plane>({ rowAxis, columnAxis, index: index ?? variable.shape.map(() => 0) });
  return (
    <>
      {variable.shape.length > 2 && <AxisPickers shape={variable.shape} plane={plane} onChange={setPlane} />}
      <Heatmap
        key={`${plane.rowAxis},${plane.columnAxis}`}
        checkpoint={checkpoint}
        variable={variable}
        plane={plane}
        onGoTo={(index) => setPlane({ ...plane, index })}
      />
    </>
  );
}

interface Props {
  pair: [Checkpoint, Checkpoint];
  name: string;
  label: string;
  onClose: () => void;
}

function DifferenceDialog({ pair, name, label, onClose }: Props) {
  const task = useTask(async (task) => {
    const checkpoint = await difference(...pair, name);
    // Of many planes, the one with a new NaN or else with the largest difference.
    const { findings, figures } = await checkpoint.examine(task);
    const index = findings.find(({ kind }) => kind === "not-finite")?.index ?? figures[0]?.largestAt;
    return { checkpoint, description: await checkpoint.describe(name), index };
  }, []);
  return (
    <Dialog title={`B − A in ${label}`} onClose={onClose} actions={<Button onClick={onClose}>Close</Button>}>
      <TaskStatus task={task} label="Subtracting" />
      {task.value && <Picture {...task.value} />}
    </Dialog>
  );
}

export function showDifference(pair: [Checkpoint, Checkpoint], name: string, label: string): void {
  showDialog((close) => <DifferenceDialog pair={pair} name={name} label={label} onClose={close} />);
}
