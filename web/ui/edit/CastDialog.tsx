// Casts the floating-point variables, after counting the values that would not survive it.
import { useState } from "preact/hooks";
import type { CastLosses, CastPreview, FloatType } from "../../api";
import { Checkbox, formatBytes, formatCount, Notice, plural, Segmented, showDialog, TaskStatus, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { EditDialog } from "./EditDialog";

const ABOUT: Record<FloatType, string> = {
  f32: "32 bits: about 7 digits.",
  f16: "16 bits: about 3 digits, from 6e-8 to 65,504.",
  bf16: "16 bits: about 2 digits, with the range of f32.",
};
const TYPES = (Object.keys(ABOUT) as FloatType[]).map((value) => ({ value, label: value }));
const MOST_NAMED = 8;

function inWords({ overflows, underflows }: CastLosses): string {
  const counts = [overflows > 0 && plural(overflows, "overflow"), underflows > 0 && plural(underflows, "underflow")];
  return counts.filter(Boolean).join(", ");
}

function Outcome({ open, preview, dtype }: { open: OpenCheckpoint; preview: CastPreview; dtype: FloatType }) {
  const labelOf = (name: string) => open.variablesByName.value.get(name)?.label ?? name;
  const { count, bytesBefore, bytesAfter, warning } = preview;
  const variables = [...preview.variables, ...preview.underflowing.filter(({ overflows }) => overflows === 0)];
  if (count === 0) return <Notice>Nothing changes: there is no floating-point variable to make {dtype}.</Notice>;
  return (
    <>
      <p>
        {plural(count, "variable")} will become {dtype}: <strong>{formatBytes(bytesBefore)}</strong> to{" "}
        <strong>{formatBytes(bytesAfter)}</strong>.
      </p>
      <Notice tone={warning ? "warn" : "good"}>
        {warning ?? "No value overflows or underflows."}
        <ul class="plain-list small">
          {variables.slice(0, MOST_NAMED).map((losses) => (
            <li key={losses.name}>
              <code>{labelOf(losses.name)}</code>: {inWords(losses)}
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
  const [keepOptimizerState, setKeepOptimizerState] = useState(true);
  const task = useTask(
    (task) => checkpoint.previewCast(dtype, { keepOptimizerState, ...task }),
    [dtype, keepOptimizerState],
  );
  const edit = task.value?.count ? () => checkpoint.cast(dtype, { keepOptimizerState }) : undefined;
  return (
    <EditDialog open={open} title="Cast" action={`Cast to ${dtype}`} edit={edit} onClose={onClose}>
      <p class="muted">
        Floating-point and quantised variables are rounded to the nearest even value of the new type, ticked or not.
        Integers stay as they are.
      </p>
      <div class="row">
        <Segmented label="Type" value={dtype} options={TYPES} onChange={setDtype} />
        <span class="muted small">{ABOUT[dtype]}</span>
      </div>
      {checkpoint.summary.strip && (
        <Checkbox
          label="Leave the optimizer state as it is, so that training can resume"
          value={keepOptimizerState}
          onChange={setKeepOptimizerState}
        />
      )}
      <TaskStatus task={task} label="Counting what would be lost" />
      {task.value && <Outcome open={open} preview={task.value} dtype={dtype} />}
    </EditDialog>
  );
}

export function showCastDialog(open: OpenCheckpoint): void {
  showDialog((close) => <CastDialog open={open} onClose={close} />);
}
