// A variable's histogram at each step, one under another on one axis.
import type { Timeline, Track, TrackPoint } from "../../api";
import { formatCount, formatNumber } from "../kit";
import { stepName } from "./steps";

/** The axis spans at most this many times the usual range, or a step that has blown up would flatten the others. */
const WIDEST = 4;
/** More rows than this are drawn thinner, and only some of them are labelled. */
const ROOMY_ROWS = 12;

const spanOf = ({ range: [least, most] }: TrackPoint) => most - least;

function axisFor(points: TrackPoint[]): { start: number; end: number; isCut: boolean } {
  const spans = points.map(spanOf).filter((span) => span > 0);
  const usual = spans.sort((a, b) => a - b)[(spans.length - 1) >> 1] ?? 0;
  const shown = points.filter((point) => spanOf(point) <= usual * WIDEST);
  const start = Math.min(...shown.map(({ range }) => range[0]));
  const end = Math.max(...shown.map(({ range }) => range[1]));
  const isCut = shown.length < points.length;
  return end > start ? { start, end, isCut } : { start: start - 1, end: end + 1, isCut };
}

/** In a box of 100 by 1. */
function outlineOf(point: TrackPoint, start: number, end: number): string {
  const { histogram, range } = point;
  const tallest = Math.max(...histogram);
  // Values that spread past the axis are that much thinner within it.
  const height = Math.min(1, (end - start) / spanOf(point));
  const width = Math.max(2, (100 * spanOf(point)) / (end - start));
  const left = (100 * ((range[0] + range[1]) / 2 - start)) / (end - start) - width / 2;
  // Browsers do not draw coordinates that are far outside.
  const edge = (bin: number) => Math.max(0, Math.min(100, left + (width * bin) / histogram.length));
  // Of equal values, all are in one bin.
  const counts = spanOf(point) > 0 ? histogram : histogram.map(() => tallest);
  return `M${edge(0)} 1${counts.map((count, bin) => `V${1 - (height * count) / tallest}H${edge(bin + 1)}`).join("")}V1z`;
}

export function Histograms({ timeline, track }: { timeline: Timeline; track: Track }) {
  const points = track.points.filter((point) => point !== null);
  if (points.length === 0) return null;
  const { start, end, isCut } = axisFor(points);
  const labelled = Math.ceil(timeline.steps.length / ROOMY_ROWS);
  return (
    <figure class="timeline-chart small">
      <figcaption>
        Histogram by {timeline.unit}
        <span class="muted">, of a sample{isCut && ". Some run past the axis"}</span>
      </figcaption>
      <div class="timeline-histograms" style={{ "--row": `${Math.max(3, 24 / labelled)}px` }}>
        {timeline.steps.map(({ number, troubles }, at) => {
          const point = track.points[at];
          const range = point?.range.map((value) => formatNumber(value, 3)).join(" to ") ?? "no values";
          const label = `${stepName(timeline, at)}: ${range}`;
          return (
            <div key={at} role="img" aria-label={label} title={label}>
              <span class="muted number">{at % labelled === 0 && formatCount(number)}</span>
              <svg
                viewBox="0 0 100 1"
                preserveAspectRatio="none"
                aria-hidden="true"
                data-troubled={troubles.some(({ variable }) => variable === track.name)}
              >
                {point && <path d={outlineOf(point, start, end)} />}
              </svg>
            </div>
          );
        })}
      </div>
      <div class="timeline-ends muted number" aria-hidden="true">
        <span>{formatNumber(start, 3)}</span>
        <span>{formatNumber(end, 3)}</span>
      </div>
    </figure>
  );
}
