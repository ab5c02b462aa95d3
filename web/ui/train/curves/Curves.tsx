// Train and dev curves, for one run or for all that are open.
import "./curves.css";
import { signal } from "@preact/signals";
import { Checkbox, formatNumber } from "../../kit";
import { activeTab } from "../../state";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { runs } from "../runs/store";
import { Chart } from "./Chart";
import { Marks } from "./Marks";
import { axisOf, devLines, lossLines } from "./series";

/** A new model's R² can be far below zero, which would flatten the part that matters. */
const LEAST_R2 = -1;

const isLog = signal(true);
const isOverlaid = signal(false);

const formatLoss = (loss: number) => (loss < 1e5 ? formatNumber(loss, 3) : Number(loss.toPrecision(2)).toExponential());
const formatAccuracy = (fraction: number) => `${Number((fraction * 100).toFixed(2))}%`;

function Charts({ run }: { run: Run }) {
  const shown = isOverlaid.value ? runs.value : [run];
  const loss = lossLines(shown);
  const axis = axisOf(shown);
  const isEmpty = loss.every(({ steps }) => steps.length === 0);
  const hasDev = run.trainer.data.sizes.dev > 0 && !isEmpty;
  const small = { ...axis, height: 104 };
  const errors = () => [...devLines(shown, "mae", "dev MAE"), ...devLines(shown, "rmse", "dev RMSE", 3)];
  return (
    <>
      <Chart title="Loss" lines={loss} {...axis} height={210} isLog={isLog.value} format={formatLoss}>
        {isEmpty && <p class="muted chart-empty">The curves appear here as the model trains.</p>}
      </Chart>
      <Marks run={run} {...axis} />
      {hasDev && !run.isRegression && (
        <Chart title="Accuracy" lines={devLines(shown, "accuracy")} {...small} most={1} format={formatAccuracy} />
      )}
      {hasDev && run.isRegression && (
        <>
          <Chart title="Error" lines={errors()} {...small} format={formatLoss} />
          <Chart title="R²" lines={devLines(shown, "r2")} {...small} least={LEAST_R2} format={formatLoss} />
        </>
      )}
    </>
  );
}

export function Curves({ run }: { run: Run }) {
  const toggle = (label: string, setting: typeof isLog) => (
    <Checkbox
      label={label}
      value={setting.value}
      onChange={(isOn) => {
        setting.value = isOn;
      }}
    />
  );
  const tools = (
    <div class="row small">
      {runs.value.length > 1 && toggle("Overlay all runs", isOverlaid)}
      {toggle("Log scale", isLog)}
    </div>
  );
  return (
    <Panel title="Curves" tools={tools} class="curves">
      {activeTab.value === "train" && <Charts run={run} />}
    </Panel>
  );
}
