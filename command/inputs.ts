// Opens what the command line names.
import { pathToFileURL } from "node:url";
import { open } from "../web/api/checkpoint";
import type { Checkpoint, Link, Problem } from "../web/api/checkpoint/types";
import { WeightroomError } from "../web/api/errors";
import { plural } from "../web/ui/kit/format";
import { isAddress, listFiles } from "./paths";
import { remark, withProgress } from "./terminal";
import { Misuse } from "./usage";
import { versionOf } from "./version";

const MOST_NAMED = 8;

export interface Inputs {
  /** For each path that gave any, its checkpoints in the order that the page lists them. */
  groups: Checkpoint[][];
  unopened: Problem[];
}

export const CHECKPOINT_OPTION = { checkpoint: { type: "string" } } as const;

export function someOf(names: string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

/** The name, or with `among` a longer one if that is needed to tell it from the others. */
export function titleOf(checkpoint: Checkpoint, among: Checkpoint[]): string {
  const isShared = among.some((other) => other !== checkpoint && other.name === checkpoint.name);
  return (isShared && checkpoint.links[0]?.path) || checkpoint.name;
}

async function openAddress(address: string): Promise<Inputs> {
  if (!URL.canParse(address)) throw new Misuse(`"${address}" is not an address.`);
  const hub = process.env.HF_ENDPOINT;
  const { checkpoints, unopened, alternatives } = await withProgress(`Opening ${address}`, (task) =>
    open([new URL(address)], { ...task, hub }),
  );
  if (alternatives.length > 0) {
    const names = alternatives.map(({ pathname }) => pathname.replace(/^.*?\/resolve\/[^/]+\//, ""));
    remark(`The model has other files of weights, which open by their own links: ${someOf(names)}.`);
  }
  return { groups: [checkpoints], unopened };
}

/** The files are opened together, since one checkpoint may be several of them. */
export async function openPaths(paths: string[]): Promise<Inputs> {
  if (paths.length === 0) throw new Misuse("name a file, a folder or a link.");
  const { files, skipped } = listFiles(paths, { isConfined: false });
  skipped.forEach(remark);
  const argumentOf = new Map<Link, number>();
  for (const { argument, path, location, facts } of files) {
    argumentOf.set({ url: pathToFileURL(location).href, path, size: facts.size, version: versionOf(facts) }, argument);
  }
  const local = await withProgress("Opening", (task) => open([...argumentOf.keys()], task));
  const firstArgument = ({ links }: Checkpoint) =>
    links.reduce((first, link) => Math.min(first, argumentOf.get(link) ?? first), paths.length - 1);

  const inputs: Inputs = { groups: [], unopened: [...local.unopened] };
  for (const [argument, path] of paths.entries()) {
    const remote = isAddress(path) ? await openAddress(path) : undefined;
    const group = remote?.groups[0] ?? local.checkpoints.filter((found) => firstArgument(found) === argument);
    if (group.length > 0) inputs.groups.push(group);
    inputs.unopened.push(...(remote?.unopened ?? []));
  }
  if (inputs.groups.length + inputs.unopened.length === 0) {
    throw new WeightroomError("not-a-checkpoint", `There is no checkpoint in ${someOf(paths)}.`);
  }
  return inputs;
}

/** For work that would give a wrong result without one of its files. */
export function refuseUnopened({ unopened }: Inputs): void {
  const last = unopened.at(-1);
  for (const { message } of unopened.slice(0, -1)) remark(message);
  if (last) throw new WeightroomError(last.code, last.message);
}

/** `wanted` is a name, or a number that counts from 1. */
export function choose(checkpoints: Checkpoint[], wanted: string): Checkpoint {
  const titles = checkpoints.map((checkpoint) => titleOf(checkpoint, checkpoints));
  const chosen = checkpoints[titles.includes(wanted) ? titles.indexOf(wanted) : Number(wanted) - 1];
  if (!chosen) throw new Misuse(`there is no checkpoint "${wanted}" here. There are ${someOf(titles)}.`);
  return chosen;
}

/** The one that the page would show, with a word about any others. */
export function firstOf(group: Checkpoint[], advice: string): Checkpoint {
  const [first, ...others] = group as [Checkpoint, ...Checkpoint[]];
  if (others.length > 0) {
    const titles = someOf(others.map((other) => titleOf(other, group)));
    remark(
      `Using ${titleOf(first, group)}, and not ${plural(others.length, "other checkpoint")} (${titles}). ${advice}`,
    );
  }
  return first;
}
