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

/** A few outliers would leave every other value the colour of zero, so this share at each end is cut off. */
const CLIPPED_SHARE = 0.005;

/** The values between which the colours change, and whether any lie beyond. */
export interface Range {
  low: number;
  high: number;
  hasLower: boolean;
  hasHigher: boolean;
}

/** Undefined if no value is finite. */
export function rangeOf(values: Float32Array): Range | undefined {
  const sorted = values.filter(Number.isFinite).sort();
  const ends = (cut: number) => [sorted[cut], sorted.at(-1 - cut)] as [number, number];
  if (sorted.length === 0) return undefined;
  const [min, max] = ends(0);
  const clipped = ends(Math.floor(sorted.length * CLIPPED_SHARE));
  // In a sparse tensor the outliers are all there is to see.
  const [low, high] = clipped[0] < clipped[1] ? clipped : [min, max];
  return { low, high, hasLower: min < low, hasHigher: max > high };
}

/** From -1 to 1. Values of one sign, such as a norm's scales around 1, get the whole of their colour's half. */
function strengthOf(value: number, { low, high }: Range): number {
  if (low === high || (low <= 0 && high >= 0)) return value / (Math.max(-low, high) || 1);
  const [nearest, farthest] = low > 0 ? [low, high] : [high, low];
  return Math.sign(low) * Math.max(0, 0.1 + (0.9 * (value - nearest)) / (farthest - nearest));
}

function colourOf(value: number, range: Range | undefined, stops: Colour[]): readonly number[] {
  if (!range || !Number.isFinite(value)) return NOT_FINITE;
  const position = (Math.max(-1, Math.min(1, strengthOf(value, range))) + 1) * 2;
  const below = Math.min(3, Math.floor(position));
  const [from, to] = [stops[below] as Colour, stops[below + 1] as Colour];
  return from.map((channel, at) => channel + ((to[at] ?? 0) - channel) * (position - below));
}

interface Props {
  values: ArrayLike<number>;
  width: number;
  height: number;
  range: Range | undefined;
  label: string;
  class?: string;
}

/** One pixel for each value. CSS gives it its size. */
export function Picture({ values, width, height, range, label, class: name = "" }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const stops = isDark.value ? DARK : LIGHT;
  useLayoutEffect(() => {
    if (width * height === 0) return;
    const image = new ImageData(width, height);
    image.data.fill(255);
    for (let at = 0; at < width * height; at++) image.data.set(colourOf(values[at] ?? 0, range, stops), at * 4);
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [values, width, height, range, stops]);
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

export function ColourScale({ range }: { range: Range | undefined }) {
  if (!range) return null;
  const { low, high, hasLower, hasHigher } = range;
  const values = Array.from({ length: SCALE_STEPS }, (_, step) => low + ((high - low) * step) / (SCALE_STEPS - 1));
  return (
    <div class="scale-ends">
      <span>{`${hasLower ? "≤ " : ""}${formatNumber(low)}`}</span>
      <Picture class="colour-scale" values={values} width={SCALE_STEPS} height={1} range={range} label="Colour scale" />
      <span>{`${hasHigher ? "≥ " : ""}${formatNumber(high)}`}</span>
    </div>
  );
}
