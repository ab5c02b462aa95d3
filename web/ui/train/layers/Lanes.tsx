// One row's piece of the lines that show which layer reads which.
import type { Tracks } from "./rows";

const LANE_WIDTH = 10;
/** More lanes than fit in this many pixels are drawn closer together. */
const WIDEST = 50;

export function Lanes({ tracks: { own, entering, leaving, passing }, count }: { tracks: Tracks; count: number }) {
  const spacing = Math.min(LANE_WIDTH, WIDEST / count);
  const width = spacing * (count - 1) + LANE_WIDTH;
  const x = (lane: number) => LANE_WIDTH / 2 + lane * spacing;
  const middle = x(own ?? 0);
  // From 0 at the top of the row to 2 at its bottom.
  const strokes = [
    ...passing.map((lane) => `M${x(lane)} 0V2`),
    ...entering.map((lane) => `M${x(lane)} 0Q${x(lane)} 1 ${middle} 1`),
    ...leaving.map((lane) => `M${middle} 1Q${x(lane)} 1 ${x(lane)} 2`),
  ];
  return (
    <span class="lanes" style={{ width: `${width}px` }}>
      <svg viewBox={`0 0 ${width} 2`} preserveAspectRatio="none" aria-hidden="true">
        <path d={strokes.join("")} />
      </svg>
      {own !== undefined && <span class="lane-stop" style={{ left: `${middle}px` }} />}
    </span>
  );
}
