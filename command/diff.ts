// `weightroom diff`
import { compare, differingPrefixes } from "../web/api/checkpoint";
import type { Checkpoint, Difference } from "../web/api/checkpoint/types";
import { formatCount, formatNumber } from "../web/ui/kit/format";
import { isNotice } from "../web/ui/state/problems";
import { firstOf, openPaths, refuseUnopened } from "./inputs";
import { type Column, print, printJson, printTable, remark, withProgress } from "./terminal";
import { COMMON_OPTIONS, Misuse, parse, type Subcommand } from "./usage";

const HELP = `Usage: weightroom diff A B [--all] [--exit-code] [--json]

Compares two checkpoints of any formats, variable by variable, with the largest change first.

  --all         List the variables that are the same too.
  --exit-code   Exit with status 1 if anything differs.
  --json        Print { "same", "differences": [{ name, status, maxAbsDiff, relativeDiff, ... }] },
                with a row for every variable.
  -h, --help    Print this.

The exit status is 1 if a file does not open or is plainly damaged, and 2 for misuse.`;

const STATUSES: Record<Difference["status"], string> = {
  changed: "changed",
  shape: "other shape",
  "only-a": "only in A",
  "only-b": "only in B",
  same: "same",
};

const figure = (value: number | null | undefined) => (typeof value === "number" ? formatNumber(value) : "");

const COLUMNS: Column<Difference>[] = [
  { title: "NAME", cell: ({ name }) => name },
  { title: "STATUS", cell: ({ status }) => STATUSES[status] },
  { title: "MAX |B-A|", cell: ({ maxAbsDiff }) => figure(maxAbsDiff), isNumber: true },
  { title: "RELATIVE", cell: ({ relativeDiff }) => figure(relativeDiff), isNumber: true },
  { title: "A", cell: ({ a }) => a },
  { title: "B", cell: ({ b }) => b },
  { title: "NOTE", cell: ({ note }) => note },
];

async function openSide(path: string): Promise<Checkpoint> {
  const inputs = await openPaths([path]);
  refuseUnopened(inputs);
  return firstOf(inputs.groups.flat(), "Name a file to compare another.");
}

function tally(differences: Difference[]): string {
  const counts = Object.entries(STATUSES).flatMap(([status, words]) => {
    const count = differences.filter((difference) => difference.status === status).length;
    return count > 0 ? `${formatCount(count)} ${words}` : [];
  });
  return counts.join(", ") || "Neither has a variable.";
}

async function run(args: string[]): Promise<number> {
  const options = { ...COMMON_OPTIONS, all: { type: "boolean" }, "exit-code": { type: "boolean" } } as const;
  const { values, positionals } = parse(args, options);
  if (positionals.length !== 2) throw new Misuse(`diff takes two paths, not ${positionals.length}.`);
  const a = await openSide(positionals[0] as string);
  const b = await openSide(positionals[1] as string);
  const differences = await withProgress("Comparing", (task) => compare(a, b, task));
  const same = differences.every(({ status }) => status === "same");
  if (values.json) {
    printJson({ a: a.name, b: b.name, same, differences });
  } else {
    printTable(COLUMNS, values.all ? differences : differences.filter(({ status, note }) => status !== "same" || note));
    print(tally(differences));
  }

  const prefixes = await differingPrefixes(a, b);
  if (prefixes)
    remark(`${formatCount(prefixes.matches)} names would match with "${prefixes.a}" in A renamed to "${prefixes.b}".`);
  const problems = [...a.problems, ...b.problems];
  for (const { message } of problems) remark(message);
  return problems.every(isNotice) && (same || !values["exit-code"]) ? 0 : 1;
}

export const diff: Subcommand = { help: HELP, run };
