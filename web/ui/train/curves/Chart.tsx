// Lines over training steps, with a legend that reads their values at the pointer or at the end.
import "uplot/dist/uPlot.min.css";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { cssColour, formatCount, isDark, useSize } from "../../kit";
import type { Line } from "./series";

/** The room on each side of the plot, which whatever lines up with its steps must leave too. */
export const MARGINS = { left: 50, right: 18 };

const MOST_DOTS = 32;

interface Props {
  title: string;
  lines: Line[];
  /** The steps at the ends of the axis. */
  start: number;
  end: number;
  height: number;
  isLog?: boolean;
  /** Lower values are drawn at this one. */
  least?: number;
  /** The axis goes no higher. */
  most?: number;
  format: (value: number) => string;
  children?: ComponentChildren;
}

/** Round values within a log axis: 1, 2 and 5 in each decade while few decades show, and powers of ten beyond that. */
function logTicks(low: number, high: number): number[] {
  const decades = Math.log10(high / low);
  const digits = decades < 0.8 ? [1, 1.5, 2, 3, 4, 5, 7] : decades < 2.6 ? [1, 2, 5] : decades < 4 ? [1, 3] : [1];
  const stride = Math.ceil(decades / 7);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power += stride) {
    ticks.push(...digits.map((digit) => Number(`${digit}e${power}`)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/** uPlot's own would widen the axis to whole decades, and draw a line for every digit. */
const LOG_SCALE = {
  scale: { distr: 3, range: (_, low, high) => (low > 0 ? [low / 1.4, high * 1.4] : [0.01, 3]) },
  axis: { splits: (_, __, low, high) => logTicks(low, high), filter: (_, ticks) => ticks },
} satisfies { scale: uPlot.Scale; axis: uPlot.Axis };

function linearScale(most: number | undefined): uPlot.Scale {
  if (most === undefined) return {};
  const range: uPlot.Range.Function = (_, low, high) => {
    const [bottom, top] = uPlot.rangeNum(low, high, 0.1, true);
    return [bottom, Math.min(top ?? most, most)];
  };
  return { range };
}

function optionsFor({ lines, isLog, most, format }: Props, onHover: (step: number | undefined) => void) {
  const axis: uPlot.Axis = {
    stroke: cssColour("--muted"),
    font: `11px ${cssColour("--font")}`,
    grid: { stroke: cssColour("--border"), width: 1 },
    ticks: { show: false },
  };
  const series = lines.map(({ colour, isDev }): uPlot.Series => {
    const stroke = cssColour(colour);
    const isSparse = (plot: uPlot, at: number) => Array.from(plot.data[at] ?? []).filter(Boolean).length <= MOST_DOTS;
    const points = { show: isDev && isSparse, size: 6, fill: stroke };
    return { stroke, width: isDev ? 2 : 1.5, alpha: isDev ? 1 : 0.8, spanGaps: true, points };
  });
  const wholeSteps = [1, 2, 5].flatMap((digit) => Array.from({ length: 10 }, (_, power) => digit * 10 ** power));
  return {
    series: [{}, ...series],
    scales: { x: { time: false, auto: false }, y: isLog ? LOG_SCALE.scale : linearScale(most) },
    axes: [
      { ...axis, size: 24, space: 70, incrs: wholeSteps.sort((a, b) => a - b), values: (_, at) => at.map(formatCount) },
      { ...axis, ...(isLog && LOG_SCALE.axis), size: MARGINS.left, space: 22, values: (_, at) => at.map(format) },
    ],
    padding: [8, MARGINS.right, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    hooks: {
      setCursor: [
        (plot) => onHover((plot.cursor.left ?? -1) < 0 ? undefined : plot.posToVal(plot.cursor.left ?? 0, "x")),
      ],
    },
  } satisfies Omit<uPlot.Options, "width" | "height">;
}

/** The point nearest to `step`, or the last. */
function pointAt({ steps, values }: Line, step = Number.POSITIVE_INFINITY) {
  const after = steps.findIndex((other) => other >= step);
  const isEarlierNearer = step - (steps[after - 1] ?? Number.NEGATIVE_INFINITY) < (steps[after] ?? 0) - step;
  const at = after < 0 ? -1 : after - Number(isEarlierNearer);
  return steps.length > 0 ? { step: steps.at(at) ?? 0, value: values.at(at) ?? 0 } : undefined;
}

export function Chart(props: Props) {
  const { title, lines, start, end, height, isLog, least = Number.NEGATIVE_INFINITY, format, children } = props;
  const holder = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot>();
  const [hovered, setHovered] = useState<number>();
  const { width } = useSize(holder);
  const look = JSON.stringify([lines.map(({ colour, isDev }) => [colour, isDev]), isLog, isDark.value, width, height]);
  // Lines change only at their ends, and a dev line seldom does.
  const tips = JSON.stringify(lines.map((line) => pointAt(line)));

  useEffect(() => {
    if (width === 0 || !holder.current) return undefined;
    const made = new uPlot({ ...optionsFor(props, setHovered), width, height }, [[]], holder.current);
    setPlot(made);
    return () => made.destroy();
  }, [look]);

  useEffect(() => {
    // For one render after its look changes, `plot` is still the old one.
    if (!plot?.root.isConnected || lines.length === 0 || plot.series.length !== lines.length + 1) return;
    const drawable = (value: number) =>
      Number.isFinite(value) && (!isLog || value > 0) ? Math.max(value, least) : null;
    plot.batch(() => {
      plot.setData(uPlot.join(lines.map(({ steps, values }) => [steps, values.map(drawable)])), false);
      plot.setScale("x", { min: start, max: end });
    });
  }, [plot, tips, start, end]);

  return (
    <figure class="chart">
      <figcaption class="row small">
        <strong>{title}</strong>
        {lines.map((line) => {
          const point = line.isOutdated && hovered === undefined ? undefined : pointAt(line, hovered);
          return (
            <span key={line.label} class="chart-key number">
              <span class={line.isDev ? "swatch" : "swatch thin"} style={{ background: `var(${line.colour})` }} />
              <span class="muted truncate">{line.label}</span>
              {point && format(point.value)}
              {point && hovered !== undefined && <span class="muted">at {formatCount(point.step)}</span>}
            </span>
          );
        })}
      </figcaption>
      <div
        ref={holder}
        class="chart-plot"
        style={{ height: `${height}px` }}
        role="img"
        aria-label={`${title} by step`}
      />
      {children}
    </figure>
  );
}
