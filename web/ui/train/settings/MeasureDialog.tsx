// "Measure this device": how each kind of kernel does on this GPU, beside the CPU.
import { type DeviceReport, type KernelMeasurement, measureDevice } from "../../../api";
import { Button, CopyButton, Dialog, Notice, showDialog, TaskStatus, useTask } from "../../kit";

const HEADINGS = ["Kernel", "Against the CPU", "CPU, ms", "WebGPU, ms", "WebGPU's speed"];

const rounded = (value: number) => String(Number(value.toPrecision(3)));

function cells({ name, agrees, gap, cpuMilliseconds, gpuMilliseconds }: KernelMeasurement): string[] {
  return [
    name,
    `${agrees ? "Agrees" : "Differs"} (${gap.toExponential(0)})`,
    rounded(cpuMilliseconds),
    rounded(gpuMilliseconds),
    `${Number((cpuMilliseconds / gpuMilliseconds).toPrecision(2))}x`,
  ];
}

/** In Markdown, which reads well as it is and in an issue. */
function asText({ browser, cores, adapter, kernels }: DeviceReport): string {
  const table = [HEADINGS, HEADINGS.map(() => "---"), ...kernels.map(cells)].map((row) => `| ${row.join(" | ")} |`);
  return [`- Browser: ${browser}`, `- Cores: ${cores}`, `- Adapter: ${adapter}`, "", ...table, ""].join("\n");
}

function Report({ report }: { report: DeviceReport }) {
  const allAgree = report.kernels.every(({ agrees }) => agrees);
  return (
    <>
      <Notice tone={allAgree ? "good" : "bad"} actions={<CopyButton label="Copy the report" text={asText(report)} />}>
        {allAgree
          ? `Every kernel agrees with the CPU on ${report.adapter}.`
          : `Some kernels give wrong numbers on ${report.adapter}. Train on the CPU, or update the graphics driver.`}
      </Notice>
      <table class="table">
        <thead>
          <tr>
            {HEADINGS.map((heading, column) => (
              <th key={heading} class={column > 1 ? "right" : undefined}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {report.kernels.map((kernel) => (
            <tr key={kernel.name}>
              {cells(kernel).map((cell, column) => (
                <td key={HEADINGS[column]} class={column > 1 ? "right number" : undefined}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function MeasureDialog({ onClose }: { onClose: () => void }) {
  const task = useTask(
    ({ signal, onProgress }) => measureDevice({ signal, onProgress: ({ fraction = 0 }) => onProgress(fraction, 1) }),
    [],
  );
  return (
    <Dialog title="Measure this device" onClose={onClose} wide>
      <p class="muted">
        Each row is one training step of a small model, with its loss and its optimizer, on one CPU core and on WebGPU.
        The number in brackets is how far apart their gradients are. Pause any training first, since it would slow both.
      </p>
      <TaskStatus task={task} label="Measuring" />
      {task.value && <Report report={task.value} />}
    </Dialog>
  );
}

export function MeasureButton() {
  return (
    <Button size="small" onClick={() => showDialog((close) => <MeasureDialog onClose={close} />)}>
      Measure this device
    </Button>
  );
}
