// Seeded data sets that load in an instant, for tests that need many trainers.
import type { Page } from "@playwright/test";
import type { DataFiles } from "../../../web/api";

export function seededRandom(seed: number): (low: number, high: number) => number {
  let state = seed + 1;
  return (low, high) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return low + Math.floor((state / 2 ** 32) * (high - low + 1));
  };
}

/** Three classes of noise with a third of it zero, as whole pixels or as signed fractions. */
export function smallData(page: Page, shape: number[], { seed = 0, pixels = true } = {}) {
  const between = seededRandom(seed);
  const length = shape.reduce((a, b) => a * b);
  const value = () => (between(0, 2) === 0 ? 0 : pixels ? between(1, 255) : between(-1000, 1000) / 997);
  const header = ["label", ...Array.from({ length }, (_, i) => `${pixels ? "pixel" : "x"}${i}`)];
  const rows = Array.from({ length: 60 }, (_, i) => [i % 3, ...Array.from({ length }, value)]);
  const csv = [header, ...rows].map((row) => row.join()).join("\n");
  return page.evaluateHandle(
    ({ csv, shape }): DataFiles => ({ train: [new File([csv], "noise.csv")], shape, devFraction: 0.25 }),
    { csv, shape },
  );
}
