// Steps a second over the last few seconds, dev evaluations and saves included.

/** Each report redraws the page, which takes time from training on a machine with few cores. */
const REPORT_MILLISECONDS = 400;
const READINGS = 15;

export class Speedometer {
  readonly #readings: { time: number; step: number }[];

  constructor(step: number) {
    this.#readings = [{ time: performance.now(), step }];
  }

  /** Undefined while it is too soon to report again. */
  read(step: number, isLast: boolean): number | undefined {
    const time = performance.now();
    const [first, last] = [this.#readings[0], this.#readings.at(-1)];
    if (!first || !last || (!isLast && time - last.time < REPORT_MILLISECONDS)) return undefined;
    if (this.#readings.push({ time, step }) > READINGS) this.#readings.shift();
    return ((step - first.step) * 1000) / Math.max(time - first.time, 0.1);
  }
}
