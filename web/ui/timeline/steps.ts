// A timeline's steps, in words and along an axis.
import type { Timeline } from "../../api";
import { formatCount } from "../kit";

/** "step 1,200" */
export function stepName({ steps, unit }: Timeline, position: number): string {
  return `${unit} ${formatCount(steps[position]?.number ?? 0)}`;
}

/** Where each step lies, from 0 at the first to 1 at the last. */
export function placesOf({ steps }: Timeline): number[] {
  const first = steps[0]?.number ?? 0;
  const span = (steps.at(-1)?.number ?? 0) - first;
  return steps.map(({ number }) => (number - first) / span);
}
