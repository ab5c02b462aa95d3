// `weightroom ls`
import type { Checkpoint, Variable } from "../web/api/checkpoint/types";
import { formatBytes, formatName, formatShape, plural } from "../web/ui/kit/format";
import { isNotice } from "../web/ui/state/problems";
import { CHECKPOINT_OPTION, choose, openPaths, titleOf } from "./inputs";
import { type Column, print, printJson, printTable, remark } from "./terminal";
import { COMMON_OPTIONS, parse, type Subcommand } from "./usage";

const HELP = `Usage: weightroom ls PATH... [--checkpoint NAME] [--json]

Lists the variables of each checkpoint, without reading their values.

  --checkpoint NAME   List only this one, where there are several. A number counts from 1.
  --json              Print { "variables": [{ name, dtype, shape, role, ... }], ... }.
                      That is the first checkpoint, and any others are in "others".
  -h, --help          Print this.

The exit status is 1 if a file does not open or is plainly damaged, and 2 for misuse.`;

const COLUMNS: Column<Variable>[] = [
  { title: "NAME", cell: ({ name }) => name },
  { title: "DTYPE", cell: ({ dtype }) => dtype },
  { title: "SHAPE", cell: ({ shape }) => formatShape(shape) },
  { title: "ROLE", cell: ({ role }) => role },
  { title: "SIZE", cell: ({ bytes }) => formatBytes(bytes), isNumber: true },
  { title: "LABEL", cell: ({ label }) => label },
];

function described({ name, format, links, variables, values, metadata, problems }: Checkpoint) {
  return { name, format, files: links.map(({ path }) => path), variables, values, metadata, problems };
}

function printCheckpoint({ format, summary, variables }: Checkpoint, title: string): void {
  const { count, bytes } = summary.total;
  print(`${title}: ${formatName(format)}, ${plural(count, "variable")}, ${formatBytes(bytes)}`, summary.text, "");
  printTable(COLUMNS, variables);
}

async function run(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { ...COMMON_OPTIONS, ...CHECKPOINT_OPTION });
  const { groups, unopened } = await openPaths(positionals);
  const all = groups.flat();
  const listed = values.checkpoint === undefined || all.length === 0 ? all : [choose(all, values.checkpoint)];
  if (values.json) {
    const [first = { variables: [] }, ...others] = listed.map(described);
    printJson({ ...first, others, unopened });
  } else {
    for (const [at, checkpoint] of listed.entries()) {
      if (at > 0) print("");
      printCheckpoint(checkpoint, titleOf(checkpoint, all));
    }
  }
  const problems = listed.flatMap((checkpoint) => checkpoint.problems);
  for (const { message } of [...problems, ...unopened]) remark(message);
  return unopened.length === 0 && problems.every(isNotice) ? 0 : 1;
}

export const ls: Subcommand = { help: HELP, run };
