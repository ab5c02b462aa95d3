// Which saves of a run may give way to a new one, and when training must go on as a new run instead.
import type { LibraryEntry, RunSummary } from "./types";

/** A model's place in its run. */
export type Place = Pick<RunSummary, "step" | "revision">;

const revisionOf = (place: Place | undefined): number => place?.revision ?? 0;

export function isSamePlace(first: Place | undefined, second: Place | undefined): boolean {
  return first !== undefined && first.step === second?.step && revisionOf(first) === revisionOf(second);
}

/**
 * Those of a run's `saves`, newest first, that are not needed once `saved` is stored. A save gives way only to a later
 * or a better one of its own revision, so each revision keeps its last state and its best.
 */
export function supersededBy<Entry extends LibraryEntry>(saved: LibraryEntry, saves: Entry[], keep: number): Entry[] {
  const { kind, run: now } = saved;
  if (!now || kind === "named") return [];
  const rivals = saves.filter((entry) => entry.kind === kind);
  const ofRevision = (place: Place | undefined) => rivals.filter(({ run }) => revisionOf(run) === revisionOf(place));
  if (kind === "best") return ofRevision(now).filter(({ run }) => (run?.devLoss ?? 0) >= (now.devLoss ?? 0));

  const stepOf = ({ run }: LibraryEntry) => run?.step ?? 0;
  const repeated = ofRevision(now).filter((entry) => stepOf(entry) === now.step);
  const earlier = ofRevision(now).filter((entry) => stepOf(entry) < now.step);
  const isOutdated = (entry: Entry) =>
    revisionOf(entry.run) !== revisionOf(now) && ofRevision(entry.run).some((other) => stepOf(other) > stepOf(entry));
  return [...repeated, ...earlier.slice(keep - 1), ...rivals.filter(isOutdated)];
}

/** Whether the run whose `saves` these are, newest first, has moved on from `place`. */
export function hasMovedOn(saves: LibraryEntry[], place: Place): boolean {
  const last = saves.find(({ kind }) => kind !== "named")?.run;
  if (!last || last.step !== place.step) return last !== undefined && last.step > place.step;
  return !isSamePlace(last, place) && saves.some(({ run }) => revisionOf(run) === revisionOf(place));
}

/** `wanted`, or that with the first number that makes it differ from those `taken`. */
export function unusedName(wanted: string, taken: (string | undefined)[]): string {
  // After "mlp 2" comes "mlp 3", if "mlp" is where the 2 came from.
  const unnumbered = wanted.replace(/ \d+$/, "");
  const stem = taken.includes(unnumbered) ? unnumbered : wanted;
  let name = wanted;
  for (let number = 2; taken.includes(name); number++) name = `${stem} ${number}`;
  return name;
}
