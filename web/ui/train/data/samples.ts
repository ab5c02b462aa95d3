// Two small made-up tables, for trying regression and series. They are generated, and the same every time.
import type { DataFiles } from "../../../api";

export interface DataSample {
  id: "houses" | "sales";
  title: string;
  description: string;
  /** The name of its file, which a run saves as its data's name. */
  fileName: string;
  load(): DataFiles;
}

const HOUSES = 600;
const DAYS = 730;
const DAY_MILLISECONDS = 86_400_000;

/** Lehmer's generator. Saved runs hold a fingerprint of these tables, so their numbers must not change. */
function generator(seed: number) {
  let state = seed;
  const uniform = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  /** Bell-shaped, with a mean of 0 and a deviation of 1. */
  const noise = () => 2 * (uniform() + uniform() + uniform() - 1.5);
  return { uniform, noise };
}

function houses(): (string | number)[][] {
  const { uniform, noise } = generator(20_240_101);
  const rows = Array.from({ length: HOUSES }, () => {
    const area = Math.round(35 + 165 * uniform() * uniform() + 20 * uniform());
    const rooms = Math.max(1, Math.round(area / 28 + 0.5 * noise()));
    const age = Math.round(80 * uniform());
    const distance = 0.5 + 24 * uniform();
    const kind = area < 70 + 15 * noise() ? "flat" : uniform() < 0.5 ? "terrace" : "detached";
    const perSquareMetre = (2200 + 2600 / (1 + distance / 5)) * (1 - age / 400) * (kind === "detached" ? 1.15 : 1);
    const price = (area * perSquareMetre + 6000 * rooms) * (1 + 0.05 * noise());
    return [area, rooms, age, distance.toFixed(1), kind, 100 * Math.round(price / 100)];
  });
  return [["area", "rooms", "age", "distance", "kind", "price"], ...rows];
}

function sales(): (string | number)[][] {
  const { noise } = generator(20_240_102);
  const byWeekday = [-14, -18, -12, -4, 12, 38, 26];
  let warmSpell = 0;
  const rows = Array.from({ length: DAYS }, (_, day) => {
    const date = new Date(Date.UTC(2024, 0, 1) + day * DAY_MILLISECONDS).toISOString().slice(0, 10);
    // A smooth wave over the year, without Math.cos, whose last digits differ between browsers.
    const summer = 1 - Math.abs((day % 365) / 182.5 - 1);
    warmSpell = 0.85 * warmSpell + 1.2 * noise();
    const temperature = 2 + 20 * summer * summer * (3 - 2 * summer) + warmSpell;
    const sold = 90 + 4 * temperature + (byWeekday[day % 7] ?? 0) + 4 * noise();
    return [date, temperature.toFixed(1), Math.round(sold)];
  });
  return [["date", "temperature", "sales"], ...rows];
}

function csv(name: string, rows: (string | number)[][]): File {
  return new File([rows.map((row) => `${row.join(",")}\n`).join("")], name, { type: "text/csv" });
}

export const DATA_SAMPLES: readonly DataSample[] = [
  {
    id: "houses",
    title: "House prices",
    description: `${HOUSES} made-up homes. The model learns to predict the price from the other columns.`,
    fileName: "sample-house-prices.csv",
    load() {
      return { train: [csv(this.fileName, houses())] };
    },
  },
  {
    id: "sales",
    title: "Daily sales",
    description:
      "Two made-up years of an ice-cream stall. The model learns to predict a day's sales from the days before.",
    fileName: "sample-daily-sales.csv",
    load() {
      return { train: [csv(this.fileName, sales())], window: 14 };
    },
  },
];
