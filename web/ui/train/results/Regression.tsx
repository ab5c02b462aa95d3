// How far a model's numbers are from the true ones, next to always answering the mean.
import { useState } from "preact/hooks";
import type { Analysis } from "../../../api";
import { formatNumber, Select } from "../../kit";
import { ExampleImage, isImage } from "../ExampleImage";
import { formatR2 } from "../format";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import type { Scoring } from "./use-scoring";

type Figures = NonNullable<Analysis["regression"]>;

const MOST_ROWS = 8;
/** In the plot's own units. */
const PLOT = { left: 46, top: 6, side: 220, width: 272, height: 256 };

/** A model that is always right has all its points on the diagonal. */
function Scatter({ points }: { points: Figures["points"] }) {
  const drawn = points.filter(({ predicted }) => Number.isFinite(predicted));
  if (drawn.length === 0) return null;
  const values = drawn.flatMap(({ target, predicted }) => [target, predicted]);
  const low = values.reduce((least, value) => Math.min(least, value));
  const high = values.reduce((most, value) => Math.max(most, value));
  const { left, top, side, width, height } = PLOT;
  const bottom = top + side;
  const along = (value: number) => side * (high > low ? 0.03 + (0.94 * (value - low)) / (high - low) : 0.5);
  const dots = drawn.map(({ target, predicted }) => `M${left + along(target)} ${bottom - along(predicted)}h0`);
  const [lowest, highest] = [low, high].map((value) => formatNumber(value, 3));
  return (
    <svg class="scatter" viewBox={`0 0 ${width} ${height}`} role="img" aria-label="Predicted against true">
      <rect x={left} y={top} width={side} height={side} />
      <line x1={left} y1={bottom} x2={left + side} y2={top} />
      <path d={dots.join("")} />
      <g text-anchor="end">
        <text x={left - 4} y={bottom - along(low) + 3}>
          {lowest}
        </text>
        <text x={left - 4} y={bottom - along(high) + 3}>
          {highest}
        </text>
        <text x={left + side} y={bottom + 13}>
          {highest}
        </text>
      </g>
      <text x={left} y={bottom + 13}>
        {lowest}
      </text>
      <g text-anchor="middle" font-weight="600">
        <text x={left + side / 2} y={bottom + 20}>
          true
        </text>
        <text transform={`translate(${left - 14} ${top + side / 2}) rotate(-90)`}>predicted</text>
      </g>
    </svg>
  );
}

export function Regression({ regression: { columns, points } }: { regression: Figures }) {
  const [chosen, setChosen] = useState(0);
  const at = Math.min(chosen, columns.length - 1);
  const column = columns[at];
  if (!column) return null;
  const rows = [
    { title: "This model", mae: column.mae, rmse: column.rmse, r2: formatR2(column.r2) },
    { title: "Always the mean", mae: column.baselineMae, rmse: column.baselineRmse, r2: "" },
  ];
  const options = columns.map(({ name }, index) => ({ value: `${index}`, label: name }));
  return (
    <>
      {columns.length > 1 && (
        <Select label="Column" options={options} value={`${at}`} onChange={(index) => setChosen(Number(index))} />
      )}
      <table class="table small scores" aria-label="Errors">
        <thead>
          <tr>
            <th>{column.name}</th>
            <th class="right" title="Mean absolute error">
              MAE
            </th>
            <th class="right" title="Root mean squared error">
              RMSE
            </th>
            <th class="right" title="1 is perfect, and 0 is as good as the mean">
              R²
            </th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ title, mae, rmse, r2 }) => (
            <tr key={title}>
              <td>{title}</td>
              <td class="right">{formatNumber(mae, 3)}</td>
              <td class="right">{formatNumber(rmse, 3)}</td>
              <td class="right">{r2}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Scatter points={points.filter((point) => point.column === at)} />
    </>
  );
}

const MOST_NUMBERS = 3;

function spell(values: ArrayLike<number>, most = MOST_NUMBERS): string {
  const first = Array.from(values).slice(0, most);
  return first.map((value) => formatNumber(value)).join(", ") + (values.length > most ? ", …" : "");
}

export function WorstRows({ run, result }: { run: Run; result: Scoring["result"] }) {
  const worst = result?.regression?.worst.slice(0, MOST_ROWS);
  if (!worst?.length) return null;
  const { shape, features } = run.trainer.data;
  const inputsOf = (input: Float32Array) =>
    features.length === input.length
      ? features.map(({ name }, at) => `${name}: ${formatNumber(input[at])}`).join("\n")
      : spell(input, 24);
  return (
    <Panel title="Worst rows" tools={<span class="muted small">in the {result?.split} set</span>} class="mistakes">
      <table class="table small scores">
        <thead>
          <tr>
            <th>Example</th>
            <th class="right">True</th>
            <th class="right">Predicted</th>
          </tr>
        </thead>
        <tbody>
          {worst.map(({ index, targets, predicted, input }) => (
            <tr key={index}>
              <td>
                {isImage(shape) ? (
                  <ExampleImage values={input} shape={shape} label={`Example ${index + 1}`} />
                ) : (
                  <details>
                    <summary>{index + 1}</summary>
                    <span class="muted row-inputs">{inputsOf(input)}</span>
                  </details>
                )}
              </td>
              <td class="right">{spell(targets)}</td>
              <td class="right">{spell(predicted)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}
