// One image of a data set, pixel for pixel.
import { useEffect, useRef } from "preact/hooks";

interface Props {
  /** Channels first. Values from 0 to 1 are shown as they are, and any wider range is squeezed into that. */
  values: ArrayLike<number>;
  shape: readonly number[];
  label: string;
}

export const isImage = (shape: readonly number[]): boolean => shape.length === 3;

export function ExampleImage({ values, shape, label }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [channels = 1, rows = 1, columns = 1] = shape;
  useEffect(() => {
    const all = Array.from(values);
    const low = all.reduce((least, value) => Math.min(least, value), 0);
    const high = all.reduce((most, value) => Math.max(most, value), 1);
    const image = new ImageData(columns, rows);
    image.data.fill(255);
    for (let pixel = 0; pixel < rows * columns; pixel++) {
      for (let colour = 0; colour < 3; colour++) {
        const value = all[(channels >= 3 ? colour : 0) * rows * columns + pixel] ?? 0;
        image.data[pixel * 4 + colour] = (255 * (value - low)) / (high - low);
      }
    }
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [values, channels, rows, columns]);
  return <canvas ref={canvas} class="example-image" width={columns} height={rows} role="img" aria-label={label} />;
}
