// One figure by step, as a bare line or as a chart with axes.
import type { Timeline } from "../../api";
import { placesOf, stepName } from "./steps";

/** A line that spans more than this factor gets a logarithmic axis. */
const WIDE = 100;

/** Undefined where a step has none. */
type Values = (number | undefined)[];

function axisFor(values: Values) {
  const known = values.filter((value) => value !== undefined);
  const least = Math.min(...known);
  const most = Math.max(...known);
  const isLog = least > 0 && most > least * WIDE;
  const scaled = isLog ? Math.log : Number;
  /** From 0 at the top to 100 at the bottom. */
  const depthOf = (value: number) =>
    most > least ? (100 * (scaled(most) - scaled(value))) / (scaled(most) - scaled(least)) : 50;
  return { least, most, isLog, depthOf, isEmpty: known.length === 0 };
}

export function Line({ places, values }: { places: number[]; values: Values }) {
  const { depthOf } = axisFor(values);
  // The stroke of no length shows a point that has no neighbours.
  const strokes = values.map((value, at) =>
    value === undefined
      ? ""
      : `${values[at - 1] === undefined ? "M" : "L"}${100 * (places[at] ?? 0)} ${depthOf(value)}h0`,
  );
  return (
    <svg class="timeline-line" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path d={strokes.join("")} />
    </svg>
  );
}

interface Props {
  title: string;
  timeline: Timeline;
  values: Values;
  format: (value: number) => string;
}

export function StepChart({ title, timeline, values, format }: Props) {
  const places = placesOf(timeline);
  const { least, most, isLog, depthOf, isEmpty } = axisFor(values);
  const labels = values.map((value, at) => (value === undefined ? "" : `${stepName(timeline, at)}: ${format(value)}`));
  const leftOf = (step: number) => `${100 * (places[step] ?? 0)}%`;
  return (
    <figure class="timeline-chart small">
      <figcaption>
        {title}
        {isLog && <span class="muted">, on a log scale</span>}
      </figcaption>
      <div class="timeline-range muted number" aria-hidden="true">
        {!isEmpty && <span>{format(most)}</span>}
        {most > least && <span>{format(least)}</span>}
      </div>
      <div class="timeline-plot" role="img" aria-label={`${title}. ${labels.filter(Boolean).join(", ")}`}>
        {timeline.firstTrouble !== undefined && (
          <span class="timeline-trouble" title="The first trouble" style={{ left: leftOf(timeline.firstTrouble) }} />
        )}
        <Line places={places} values={values} />
        {values.map(
          (value, at) =>
            value !== undefined && (
              <span
                key={at}
                class="timeline-dot"
                title={labels[at]}
                style={{ left: leftOf(at), top: `${depthOf(value)}%` }}
              />
            ),
        )}
      </div>
      <div class="timeline-ends muted number" aria-hidden="true">
        <span>{stepName(timeline, 0)}</span>
        <span>{stepName(timeline, values.length - 1)}</span>
      </div>
    </figure>
  );
}
