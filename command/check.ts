// `weightroom check`
import type { Checkpoint, Finding, Problem } from "../web/api/checkpoint/types";
import { formatBytes, plural } from "../web/ui/kit/format";
import { isNotice } from "../web/ui/state/problems";
import { CHECKPOINT_OPTION, choose, openPaths, titleOf } from "./inputs";
import { type Column, print, printJson, printTable, withProgress } from "./terminal";
import { COMMON_OPTIONS, parse, type Subcommand } from "./usage";

const HELP = `Usage: weightroom check PATH... [--checkpoint NAME] [--strict] [--json]

Reads every value of each checkpoint. It verifies the checksums, and looks for signs of a
damaged model, such as NaN, dead units and outliers.

  --checkpoint NAME   Check only this one, where there are several. A number counts from 1.
  --strict            Fail for any warning too.
  --json              Print { "ok", "problems": [...], "findings": [...], "checkpoints": [...] }.
  -h, --help          Print this.

The exit status is 1 for a damaged file or for NaN or infinite weights, and 2 for misuse.`;

type Level = "error" | "warning" | "note";

/** With the checkpoint that it is about, unless it is of a file that did not open. */
type Graded<Item> = Item & { level: Level; checkpoint?: string };

interface Report {
  name: string;
  problems: Graded<Problem>[];
  findings: Graded<Finding>[];
}

const COLUMNS: Column<Graded<Problem | Finding>>[] = [
  { title: "LEVEL", cell: ({ level }) => level },
  { title: "KIND", cell: (item) => ("code" in item ? item.code : item.kind) },
  { title: "VARIABLE", cell: ({ variable }) => variable },
  { title: "MESSAGE", cell: ({ message }) => message },
];

function levelOf({ kind, severity }: Finding): Level {
  if (severity !== "damage") return "note";
  return kind === "not-finite" ? "error" : "warning";
}

async function examine(checkpoint: Checkpoint, name: string): Promise<Report> {
  const { problems, findings } = await withProgress(`Checking ${name}`, (task) => checkpoint.examine(task));
  const distinct = new Map([...checkpoint.problems, ...problems].map((problem) => [problem.message, problem]));
  const graded = <Item>(item: Item, level: Level): Graded<Item> => ({ level, checkpoint: name, ...item });
  return {
    name,
    problems: [...distinct.values()].map((problem) => graded(problem, isNotice(problem) ? "warning" : "error")),
    findings: findings.map((finding) => graded(finding, levelOf(finding))),
  };
}

function printReport({ name, problems, findings }: Report, { summary: { total } }: Checkpoint): void {
  const items = [...problems, ...findings];
  const counts = (["error", "warning", "note"] as const).flatMap((level) => {
    const count = items.filter((item) => item.level === level).length;
    return count > 0 ? plural(count, level) : [];
  });
  print(`${name}: ${counts.join(", ") || "ok"} (${plural(total.count, "variable")}, ${formatBytes(total.bytes)})`);
  printTable(COLUMNS, items);
}

async function run(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { ...COMMON_OPTIONS, ...CHECKPOINT_OPTION, strict: { type: "boolean" } });
  const { groups, unopened } = await openPaths(positionals);
  const all = groups.flat();
  const chosen = values.checkpoint === undefined || all.length === 0 ? all : [choose(all, values.checkpoint)];
  const reports: Report[] = [];
  for (const checkpoint of chosen) {
    const report = await examine(checkpoint, titleOf(checkpoint, all));
    if (!values.json) printReport(report, checkpoint);
    reports.push(report);
  }

  const failures = unopened.map((problem): Graded<Problem> => ({ level: "error", ...problem }));
  const problems = [...reports.flatMap((report) => report.problems), ...failures];
  const findings = reports.flatMap((report) => report.findings);
  const fails = ({ level }: { level: Level }) => level === "error" || (level === "warning" && values.strict);
  const ok = ![...problems, ...findings].some(fails);
  if (values.json) printJson({ ok, checkpoints: reports.map(({ name }) => name), problems, findings });
  else for (const { file, message } of unopened) print(`${file}: did not open. ${message}`);
  return ok ? 0 : 1;
}

export const check: Subcommand = { help: HELP, run };
