// Small tables to train on, made from a seed.
import type { Upload } from "./driver";

export const csv = (name: string, lines: string[]): Upload => ({
  name,
  mimeType: "text/csv",
  buffer: Buffer.from(lines.join("\n")),
});

interface Shape {
  rows?: number;
  features?: number;
  classes?: string[];
  seed?: number;
  /** How far each class's own feature stands out from the noise. At 0 there is nothing to learn. */
  signal?: number;
}

/** A header and rows, in which class `i` has a larger feature `i`. */
export function tableLines(shape: Shape = {}): string[] {
  const { rows = 300, features = 4, classes = ["ash", "birch", "cedar"], seed = 1, signal = 2 } = shape;
  let state = seed;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const columns = Array.from({ length: features }, (_, column) => column);
  const row = (at: number) => {
    const kind = at % classes.length;
    return [...columns.map((column) => (random() + (column === kind ? signal : 0)).toFixed(3)), classes[kind]].join();
  };
  return [
    [...columns.map((column) => `x${column}`), "label"].join(),
    ...Array.from({ length: rows }, (_, at) => row(at)),
  ];
}

export const table = (shape?: Shape, name = "trees.csv"): Upload => csv(name, tableLines(shape));
