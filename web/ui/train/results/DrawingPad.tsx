// A square to draw on with a mouse, a finger or the arrow keys.
import { useEffect, useRef, useState } from "preact/hooks";

/** In the pad's own pixels. The pen is as thick, next to a digit that fills the pad, as MNIST's strokes are. */
export const PAD_SIZE = 140;
const PEN = 11;
const KEY_STEP = 7;
const ARROWS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

type Point = [x: number, y: number];

/** `onInk` gets the whole drawing, from 0 to 255, after each stroke. A change of `sheet` clears it. */
export function DrawingPad({ sheet, onInk }: { sheet: number; onInk: (ink: Uint8Array) => void }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const last = useRef<Point | undefined>(undefined);
  const [nib, setNib] = useState<Point>([PAD_SIZE / 2, PAD_SIZE / 5]);
  const context = () => canvas.current?.getContext("2d", { willReadFrequently: true });

  useEffect(() => context()?.clearRect(0, 0, PAD_SIZE, PAD_SIZE), [sheet]);

  const stroke = (from: Point, to: Point) => {
    const pen = context();
    if (!pen) return;
    Object.assign(pen, { lineWidth: PEN, lineCap: "round", strokeStyle: "white" });
    pen.beginPath();
    pen.moveTo(...from);
    // A line of no length leaves no dot.
    pen.lineTo(to[0] + 0.01, to[1]);
    pen.stroke();
  };
  const report = () => {
    const pixels = context()?.getImageData(0, 0, PAD_SIZE, PAD_SIZE).data;
    if (pixels) onInk(Uint8Array.from({ length: PAD_SIZE ** 2 }, (_, at) => pixels[at * 4 + 3] ?? 0));
  };
  const follow = (event: PointerEvent & { currentTarget: HTMLElement }) => {
    const { left, top, width } = event.currentTarget.getBoundingClientRect();
    const point: Point = [((event.clientX - left) * PAD_SIZE) / width, ((event.clientY - top) * PAD_SIZE) / width];
    stroke(last.current ?? point, point);
    last.current = point;
  };
  const lift = () => {
    if (last.current) report();
    last.current = undefined;
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    const move = (axis: 0 | 1) => Math.max(0, Math.min(PAD_SIZE, nib[axis] + arrow[axis] * KEY_STEP));
    const next: Point = [move(0), move(1)];
    setNib(next);
    if (!event.shiftKey) return;
    stroke(nib, next);
    report();
  };

  return (
    <div class="drawing-pad">
      <canvas
        ref={canvas}
        width={PAD_SIZE}
        height={PAD_SIZE}
        aria-label="Drawing pad. Arrow keys move the pen, and draw while Shift is held."
        tabIndex={0}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          follow(event);
        }}
        onPointerMove={(event) => last.current && follow(event)}
        onPointerUp={lift}
        onPointerCancel={lift}
        onKeyDown={onKeyDown}
      />
      <span class="nib" style={{ left: `${(nib[0] / PAD_SIZE) * 100}%`, top: `${(nib[1] / PAD_SIZE) * 100}%` }} />
    </div>
  );
}
