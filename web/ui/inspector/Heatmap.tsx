// A plane of a tensor as a picture. Zooming reads a smaller window, down to single values.
import { useRef, useState } from "preact/hooks";
import { formatCount, formatNumber, IconButton, TaskStatus, useTask } from "../kit";
import { clamp, extentOf, indexAt, type Plane, positionOf } from "./AxisPickers";
import { ColourScale, Picture, rangeOf } from "./Picture";
import type { Subject } from "./VariableView";

/** The part of one axis that shows. */
interface Span {
  start: number;
  length: number;
}
type View = [rows: Span, columns: Span];
/** A place in the picture, from 0 to 1: down, then across. */
type Point = [number, number];

const FEWEST_CELLS = 4;
const CLOSE_UP_CELLS = 48;
const DRAG_PIXELS = 4;

function fit(start: number, length: number, whole: number): Span {
  return { start: clamp(Math.round(start), 0, whole - length), length };
}

/** The longer side shrinks first, so that a thin matrix does not lose its few rows on the way in. */
function zoomed(view: View, extent: Point, factor: number, around: Point): View {
  const side = Math.max(FEWEST_CELLS, Math.ceil(Math.max(view[0].length, view[1].length) * factor));
  const along = (axis: 0 | 1) => {
    const length = Math.min(side, extent[axis]);
    return fit(view[axis].start + (view[axis].length - length) * around[axis], length, extent[axis]);
  };
  return [along(0), along(1)];
}

function moved(view: View, extent: Point, by: Point): View {
  const along = (axis: 0 | 1) => fit(view[axis].start + by[axis] * view[axis].length, view[axis].length, extent[axis]);
  return [along(0), along(1)];
}

function pointOf(event: MouseEvent): Point {
  const { top, left, width, height } = (event.currentTarget as Element).getBoundingClientRect();
  return [(event.clientY - top) / height, (event.clientX - left) / width];
}

const cellAt = (fraction: number, cells: number) => clamp(Math.floor(fraction * cells), 0, cells - 1);

/** With the plane's chosen element in the middle. */
function closeUp(plane: Plane, extent: Point): View {
  const position = positionOf(plane);
  const along = (axis: 0 | 1) => {
    const length = Math.min(CLOSE_UP_CELLS, extent[axis]);
    return fit(position[axis] - length / 2, length, extent[axis]);
  };
  return [along(0), along(1)];
}

/** Rings the plane's chosen element. */
function Marker({ plane, view }: { plane: Plane; view: View }) {
  const position = positionOf(plane);
  const along = (axis: 0 | 1) => `${(100 * (position[axis] + 0.5 - view[axis].start)) / view[axis].length}%`;
  return <span class="heatmap-marker" style={{ top: along(0), left: along(1) }} />;
}

type Props = Subject & { plane: Plane; startsClose?: boolean; onGoTo: (index: number[]) => void };

export function Heatmap({ checkpoint, variable, plane, startsClose, onGoTo }: Props) {
  const extent = extentOf(variable.shape, plane);
  const whole: View = [fit(0, extent[0], extent[0]), fit(0, extent[1], extent[1])];
  const [view, setView] = useState(startsClose ? closeUp(plane, extent) : whole);
  const [pointer, setPointer] = useState<Point>();
  const drag = useRef<{ view: View; from: Point; x: number; y: number; hasMoved: boolean } | undefined>(undefined);
  const [rows, columns] = view;
  const start = indexAt(plane, rows.start, columns.start);
  const window = { ...plane, index: undefined, start, rows: rows.length, columns: columns.length };
  const task = useTask(
    async (options) => {
      const cells = await checkpoint.heatmap(variable.name, window, options);
      return { ...cells, view, range: rangeOf(cells.values) };
    },
    [checkpoint, variable, JSON.stringify(window)],
  );
  const map = task.latest;

  const zoom = (factor: number, around: Point = [0.5, 0.5]) => setView(zoomed(view, extent, factor, around));
  // The buttons close in on the grid's element while that is in view.
  const zoomOnChosen = (factor: number) => {
    const [row, column] = positionOf(plane);
    const chosen: Point = [(row + 0.5 - rows.start) / rows.length, (column + 0.5 - columns.start) / columns.length];
    zoom(factor, row + column > 0 && chosen.every((part) => part > 0 && part < 1) ? chosen : undefined);
  };
  const under = ([down, across]: Point) => {
    if (!map) return undefined;
    const [row, column] = [cellAt(down, map.height), cellAt(across, map.width)];
    const index = indexAt(plane, map.view[0].start + row * map.rowStep, map.view[1].start + column * map.columnStep);
    return { index, value: map.values[row * map.width + column] };
  };
  const onPointerMove = (event: PointerEvent) => {
    const point = pointOf(event);
    const grip = drag.current;
    setPointer(point);
    if (!grip || event.buttons === 0) return;
    grip.hasMoved ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) > DRAG_PIXELS;
    if (grip.hasMoved) setView(moved(grip.view, extent, [grip.from[0] - point[0], grip.from[1] - point[1]]));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = (by: Point) => () => setView(moved(view, extent, by));
    const action = {
      "+": () => zoomOnChosen(0.5),
      "=": () => zoomOnChosen(0.5),
      "-": () => zoom(2),
      ArrowUp: move([-0.25, 0]),
      ArrowDown: move([0.25, 0]),
      ArrowLeft: move([0, -0.25]),
      ArrowRight: move([0, 0.25]),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };

  const isWhole = rows.length === extent[0] && columns.length === extent[1];
  const isClosest = Math.max(rows.length, columns.length) <= FEWEST_CELLS;
  const pointed = pointer && under(pointer);
  const isAveraged = map && map.rowStep * map.columnStep > 1;
  const range = ({ start, length }: Span) => `${formatCount(start)}–${formatCount(start + length - 1)}`;
  const shown =
    plane.rowAxis === undefined ? `Values ${range(columns)}` : `Rows ${range(rows)}, columns ${range(columns)}`;
  return (
    <section class="stack tight" aria-label="Heatmap">
      <div class="inspector-heading">
        <h4 class="eyebrow">Heatmap</h4>
        <IconButton icon="zoom-in" label="Zoom in" disabled={isClosest} onClick={() => zoomOnChosen(0.5)} />
        <IconButton icon="zoom-out" label="Zoom out" disabled={isWhole} onClick={() => zoom(2)} />
        <IconButton icon="fit" label="Show the whole plane" disabled={isWhole} onClick={() => setView(whole)} />
      </div>
      <TaskStatus task={task} label="Drawing" />
      {map && (
        <>
          <div
            class="heatmap"
            role="application"
            aria-label="Heatmap: plus and minus zoom, arrows move"
            tabIndex={0}
            data-zoomed={!isWhole}
            style={{ aspectRatio: String(clamp(columns.length / rows.length, 1.25, 10)) }}
            onKeyDown={onKeyDown}
            onPointerDown={(event) => {
              event.currentTarget.setPointerCapture(event.pointerId);
              drag.current = { view, from: pointOf(event), x: event.clientX, y: event.clientY, hasMoved: false };
            }}
            onPointerMove={onPointerMove}
            onPointerLeave={() => setPointer(undefined)}
            onClick={(event) => drag.current?.hasMoved || onGoTo(under(pointOf(event))?.index ?? plane.index)}
            onDblClick={(event) => zoom(0.5, pointOf(event))}
            onWheel={(event) => {
              if (!event.ctrlKey && !event.metaKey) return;
              event.preventDefault();
              zoom(event.deltaY < 0 ? 0.75 : 1.34, pointOf(event));
            }}
          >
            <Picture {...map} label="Click for the values, double-click to zoom, drag to move" />
            {startsClose && <Marker plane={plane} view={map.view} />}
          </div>
          <ColourScale range={map.range} />
          <p class="muted small number">
            {pointed ? `[${pointed.index.join(", ")}] ${isAveraged ? "≈" : "="} ${formatNumber(pointed.value)}` : shown}
            {isAveraged && <br />}
            {isAveraged &&
              `Each cell is the mean of ${map.sampled ? "a sample of " : ""}${map.rowStep}×${map.columnStep} values.`}
          </p>
        </>
      )}
    </section>
  );
}
