// Opens the checkpoints of an export, and makes one of them.
import { average, merge, previewMerge } from "../../web/api/checkpoint";
import type { Checkpoint, MergeOptions } from "../../web/api/checkpoint/types";
import { WeightroomError } from "../../web/api/errors";
import { choose, firstOf, openPaths, refuseUnopened, someOf } from "../inputs";
import { Misuse, oneOf } from "../usage";
import { applyEdits } from "./edits";
import { type Flags, type Part, splitPair } from "./flags";

async function checkpointsOf({ paths, checkpoint }: Part, takesAll: boolean): Promise<Checkpoint[]> {
  const inputs = await openPaths(paths);
  refuseUnopened(inputs);
  const { groups } = inputs;
  if (checkpoint !== undefined) return [choose(groups.flat(), checkpoint)];
  // An average takes its counters from the last part, and the latest step is listed first.
  if (takesAll && groups.length === 1) return groups.flat().toReversed();
  return groups.map((group) => firstOf(group, "Choose another with --checkpoint."));
}

function weightsOf(text: string | undefined): number[] | undefined {
  const weights = text?.split(",").map((weight) => (weight.trim() === "" ? Number.NaN : Number(weight)));
  if (weights?.some((weight) => !Number.isFinite(weight))) {
    throw new Misuse(`--weights takes numbers with commas between them, not "${text}".`);
  }
  return weights;
}

function mergeOptions(flags: Flags, count: number): MergeOptions {
  const { scope: scopes, "on-collision": rule, keep = [] } = flags;
  if (scopes && scopes.length !== count) {
    throw new Misuse(
      `give --scope once for each of the ${count} parts. An empty one leaves a part's names as they are.`,
    );
  }
  const sides = [...Array.from({ length: count }, (_, at) => String(at + 1)), "both"];
  const kept = keep.map((text) => {
    const [name, side] = splitPair("keep", text);
    return [name, oneOf("keep", side, sides) === "both" ? "both" : Number(side) - 1];
  });
  return {
    scopes: scopes?.map((scope) => scope || undefined),
    onCollision: rule === undefined ? undefined : oneOf("on-collision", rule, ["first", "last", "error"] as const),
    keep: Object.fromEntries(kept),
  };
}

async function merged(checkpoints: Checkpoint[], flags: Flags): Promise<Checkpoint> {
  const options = mergeOptions(flags, checkpoints.length);
  const { rows, unresolved } = await previewMerge(checkpoints, options);
  if (unresolved === 0) return merge(checkpoints, options);
  const names = rows.filter(({ sources, kept }) => sources.length > 1 && kept === undefined).map(({ name }) => name);
  const remedy = "Settle that with --on-collision, --keep or --scope, or give --average.";
  throw new WeightroomError("name-collision", `Several of the checkpoints have ${someOf(names)}. ${remedy}`);
}

function refuseIdleFlags(flags: Flags, count: number): void {
  const mergeFlag = (["merge", "scope", "on-collision", "keep"] as const).find((flag) => flags[flag] !== undefined);
  if (flags.weights !== undefined && !flags.average) throw new Misuse("--weights is for --average.");
  if (mergeFlag && flags.average) throw new Misuse(`--${mergeFlag} does not go with --average.`);
  if (count < 2 && (mergeFlag || flags.average)) {
    throw new Misuse(`--${mergeFlag ?? "average"} needs two checkpoints or more, and there is only one.`);
  }
}

/** Adds to `warnings` what was found on opening, and whatever the parts' own edits lose. */
export async function joinParts(parts: Part[], flags: Flags, warnings: string[]): Promise<Checkpoint> {
  const weights = weightsOf(flags.weights);
  const checkpoints: Checkpoint[] = [];
  for (const part of parts) {
    for (const opened of await checkpointsOf(part, Boolean(flags.average) && parts.length === 1)) {
      warnings.push(...opened.problems.map(({ message }) => message));
      checkpoints.push(await applyEdits(opened, part.edits, warnings));
    }
  }
  refuseIdleFlags(flags, checkpoints.length);
  if (flags.average) return average(checkpoints, { weights });
  return checkpoints.length > 1 ? merged(checkpoints, flags) : (checkpoints[0] as Checkpoint);
}
