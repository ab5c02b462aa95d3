// The `weightroom` command. It runs the page's own module, with Node's threads and files in place of the browser's.
import { toFailure } from "../web/api/errors";
import { check } from "./check";
import { diff } from "./diff";
import { exportCommand } from "./export";
import { ls } from "./ls";
import { DEFAULT_PORT, servePage } from "./serve";
import { print, remark } from "./terminal";
import { Misuse, parse, type Subcommand } from "./usage";

const HELP = `Usage: weightroom [PATH...] [--port PORT]
       weightroom ls | check | diff | export ...

Serves Weightroom at http://127.0.0.1:${DEFAULT_PORT}/, to this machine only. The page opens the
files and folders that you name, and reads only the parts of them that you look at.

  -p, --port PORT   Use another port. The browser keeps a separate library for each port.
  -v, --version     Print the version.
  -h, --help        Print this.

These work without a browser, on files, folders and links. Each has its own --help.

  weightroom ls PATH...              List the variables.
  weightroom check PATH...           Look for damage and NaN.
  weightroom diff A B                Compare two checkpoints.
  weightroom export PATH... -o OUT   Select, strip, rename, cast, merge, average and convert.`;

const OPTIONS = {
  port: { type: "string", short: "p" },
  version: { type: "boolean", short: "v" },
  help: { type: "boolean", short: "h" },
} as const;

const SUBCOMMANDS = new Map<string | undefined, Subcommand>(Object.entries({ ls, check, diff, export: exportCommand }));
/** The module's words for a mistake in what it was asked. */
const MISUSE_CODES = ["invalid-argument", "bad-pattern"];

export interface Installation {
  /** The folder of the built site. */
  site: string;
  version: string;
}

/** Resolves with the exit status, or with nothing if a server is now running. */
async function start(args: string[], { site, version }: Installation): Promise<number | undefined> {
  const subcommand = SUBCOMMANDS.get(args[0]);
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (flags.includes("--help") || flags.includes("-h")) {
    print(...(subcommand?.help ?? HELP).split("\n"));
    return 0;
  }
  if (subcommand) return subcommand.run(args.slice(1));
  const { values, positionals } = parse(args, OPTIONS);
  if (values.version) {
    print(version);
    return 0;
  }
  await servePage(site, positionals, values.port);
  return undefined;
}

function report(error: unknown, subcommand: Subcommand | undefined): number {
  const { code, message } = toFailure(error);
  remark(message);
  if (!(error instanceof Misuse)) return MISUSE_CODES.includes(code) ? 2 : 1;
  const [usage] = (subcommand?.help ?? HELP).split("\n\n");
  process.stderr.write(`\n${usage}\nAdd --help for more.\n`);
  return 2;
}

export async function main(args: string[], installation: Installation): Promise<void> {
  // A reader such as `head` may stop early, which changes nothing about the outcome.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(report(error, undefined));
  });
  const status = await start(args, installation).catch((error) => report(error, SUBCOMMANDS.get(args[0])));
  if (status === undefined) return;
  // The workers would keep the process alive. What was printed must reach its pipe first.
  for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write("", flushed));
  process.exit(status);
}
