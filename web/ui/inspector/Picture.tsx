// Values as colours: blue below zero, orange above, and magenta for NaN and infinities.
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatNumber, isDark } from "../kit";

type Colour = readonly [number, number, number];

/** From the most negative value, through zero, to the most positive. Zero is close to the page's own colour. */
const LIGHT: Colour[] = [
  [24, 56, 150],
  [104, 150, 226],
  [246, 246, 244],
  [238, 150, 76],
  [150, 48, 8],
];
const DARK: Colour[] = [
  [170, 205, 255],
  [56, 106, 210],
  [24, 26, 33],
  [200, 104, 30],
  [255, 208, 150],
];
const NOT_FINITE: Colour = [255, 0, 200];

export interface Range {
  min: number | null;
  max: number | null;
}

const reachOf = ({ min, max }: Range) => Math.max(Math.abs(min ?? 0), Math.abs(max ?? 0)) || 1;

function colourOf(value: number, reach: number, stops: Colour[]): readonly number[] {
  if (!Number.isFinite(value)) return NOT_FINITE;
  const position = (Math.max(-1, Math.min(1, value / reach)) + 1) * 2;
  const below = Math.min(3, Math.floor(position));
  const [from, to] = [stops[below] as Colour, stops[below + 1] as Colour];
  return from.map((channel, at) => channel + ((to[at] ?? 0) - channel) * (position - below));
}

interface Props {
  values: ArrayLike<number>;
  width: number;
  height: number;
  range: Range;
  label: string;
  class?: string;
}

/** One pixel for each value. CSS gives it its size. */
export function Picture({ values, width, height, range, label, class: name = "" }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const stops = isDark.value ? DARK : LIGHT;
  const reach = reachOf(range);
  useLayoutEffect(() => {
    if (width * height === 0) return;
    const image = new ImageData(width, height);
    image.data.fill(255);
    for (let at = 0; at < width * height; at++) image.data.set(colourOf(values[at] ?? 0, reach, stops), at * 4);
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [values, width, height, reach, stops]);
  return (
    <canvas
      ref={canvas}
      class={`picture ${name}`}
      width={width}
      height={height}
      role="img"
      aria-label={label}
      title={label}
    />
  );
}

const SCALE_STEPS = 64;

export function ColourScale({ range }: { range: Range }) {
  const { min, max } = range;
  if (min === null || max === null) return null;
  const values = Array.from({ length: SCALE_STEPS }, (_, step) => min + ((max - min) * step) / (SCALE_STEPS - 1));
  return (
    <div class="scale-ends">
      <span>{formatNumber(min)}</span>
      <Picture class="colour-scale" values={values} width={SCALE_STEPS} height={1} range={range} label="Colour scale" />
      <span>{formatNumber(max)}</span>
    </div>
  );
}
