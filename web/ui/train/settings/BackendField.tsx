import { Segmented } from "../../kit";
import { BACKEND_NAMES } from "../format";
import type { BackendChoice } from "../runs/preferences";
import { MeasureButton } from "./MeasureDialog";

const CHOICES = [
  { value: "auto", label: "Auto" },
  { value: "webgpu", label: BACKEND_NAMES.webgpu },
  { value: "cpu", label: BACKEND_NAMES.cpu },
] as const;

interface Props {
  value: BackendChoice;
  reason: string | undefined;
  onChange: (choice: BackendChoice) => void;
}

/** The choice of backend, with what it comes to and why. */
export function BackendField({ value, reason, onChange }: Props) {
  return (
    <div class="field">
      <span class="legend">Backend</span>
      <Segmented label="Backend" options={CHOICES} value={value} onChange={onChange} />
      <span class="muted small">{reason}</span>
      <div>
        <MeasureButton />
      </div>
    </div>
  );
}
