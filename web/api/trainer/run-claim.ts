// A trainer's hold on the run that it autosaves to. A trainer that is behind the run's saves gets a branch of its own.

import { newId } from "../../library/id";
import { hasMovedOn, type Place, unusedName } from "../../library/lineage";
import { claimRun } from "../../library/run-lock";
import { allEntries } from "../../library/store";
import type { RunIdentity } from "../../library/types";
import { WeightroomError } from "../errors";
import type { Autosave } from "./types";

export interface RunClaim {
  /** The id that the caller gave, which is not that of `run` once it has branched. */
  askedId: string;
  run: RunIdentity;
  release(): Promise<void>;
}

export function checkAutosave(autosave: Autosave): void {
  const { run, keep = 1, everySeconds = 0 } = autosave;
  if (typeof run?.id !== "string" || typeof run.name !== "string" || !(keep >= 1) || !(everySeconds >= 0)) {
    throw new WeightroomError(
      "invalid-argument",
      "autosave needs a run with an id and a name, keep of 1 or more, and everySeconds of 0 or more.",
    );
  }
}

export async function claim(run: RunIdentity): Promise<RunClaim> {
  const release = await claimRun(run.id);
  if (release) return { askedId: run.id, run, release };
  throw new WeightroomError(
    "run-busy",
    `"${run.name}" is open in another tab or trainer. Close it there, or train a copy.`,
  );
}

/** Trades `held` for a claim on a new run, if the library has saves of its run from after `place`. */
export async function branchIfBehind(held: RunClaim, place: Place): Promise<RunClaim> {
  // Without a library there is nothing to protect, and the first save reports why.
  const entries = (await allEntries().catch(() => [])).filter(({ removed }) => removed === undefined);
  const saves = entries.filter(({ run }) => run?.id === held.run.id);
  if (!hasMovedOn(saves, place)) return held;

  const names = entries.map(({ run }) => run?.name);
  const parent = { name: held.run.name, step: place.step };
  const branch = await claim({ id: newId(), name: unusedName(held.run.name, names), parent });
  await held.release();
  return { ...branch, askedId: held.askedId };
}
