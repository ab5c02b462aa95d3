// Casts the floating-point variables, after counting the values that would not survive it.
import { useState } from "preact/hooks";
import type { CastPreview, FloatType } from "../../api";
import { formatBytes, formatCount, Notice, plural, Segmented, showDialog, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { EditDialog } from "./EditDialog";

const ABOUT: Record<FloatType, string> = {
  f32: "32 bits: about 7 digits.",
  f16: "16 bits: about 3 digits, and nothing beyond 65,504.",
  bf16: "16 bits: about 2 digits, with the range of f32.",
};
const TYPES = (Object.keys(ABOUT) as FloatType[]).map((value) => ({ value, label: value }));
const MOST_NAMED = 8;

function Outcome({ preview, dtype }: { preview: CastPreview; dtype: FloatType }) {
  const { count, bytesBefore, bytesAfter, warning, variables } = preview;
  if (count === 0) return <Notice>Nothing changes: no variable has a floating-point type other than {dtype}.</Notice>;
  return (
    <>
      <p>
        {plural(count, "variable")} will become {dtype}: <strong>{formatBytes(bytesBefore)}</strong> to{" "}
        <strong>{formatBytes(bytesAfter)}</strong>.
      </p>
      <Notice tone={warning ? "warn" : "good"}>
        {warning ?? "No value overflows."}
        <ul class="plain-list small">
          {variables.slice(0, MOST_NAMED).map(({ name, overflows }) => (
            <li key={name}>
              <code>{name}</code>: {plural(overflows, "overflow")}
            </li>
          ))}
          {variables.length > MOST_NAMED && <li>and {formatCount(variables.length - MOST_NAMED)} more variables</li>}
        </ul>
      </Notice>
    </>
  );
}

function CastDialog({ open, onClose }: { open: OpenCheckpoint; onClose: () => void }) {
  const checkpoint = open.checkpoint.value;
  const [dtype, setDtype] = useState<FloatType>(
    checkpoint.variables.some(({ dtype }) => dtype === "f32") ? "f16" : "f32",
  );
  const task = useTask((options) => checkpoint.previewCast(dtype, options), [dtype]);
  const edit = task.value?.count ? () => checkpoint.cast(dtype) : undefined;
  return (
    <EditDialog open={open} title="Cast" action={`Cast to ${dtype}`} edit={edit} onClose={onClose}>
      <p class="muted">
        Every floating-point or quantised variable is rounded to the nearest even value of the new type, ticked or not.
        Integers stay as they are.
      </p>
      <div class="row">
        <Segmented label="Type" value={dtype} options={TYPES} onChange={setDtype} />
        <span class="muted small">{ABOUT[dtype]}</span>
      </div>
      <TaskStatus task={task} label="Counting overflows" />
      {task.value && <Outcome preview={task.value} dtype={dtype} />}
    </EditDialog>
  );
}

export function showCastDialog(open: OpenCheckpoint): void {
  showDialog((close) => <CastDialog open={open} onClose={close} />);
}
