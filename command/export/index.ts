// `weightroom export`
import { heldOf } from "../../web/api/checkpoint/handle";
import { run as runInWorker } from "../../web/api/checkpoint/pool";
import type { Checkpoint, ExportFormat, ExportOptions, ExportPlan } from "../../web/api/checkpoint/types";
import { WeightroomError } from "../../web/api/errors";
import { EXPORT_FORMATS, usualFormat, wantsLabels } from "../../web/ui/edit/export-choices";
import { formatBytes, plural } from "../../web/ui/kit/format";
import { print, printJson, printTable, remark, withProgress } from "../terminal";
import { Misuse, oneOf, type Subcommand } from "../usage";
import {
  type Destination,
  destinationOf,
  formatByExtension,
  pathsFor,
  refuseToReplace,
  writeAndRename,
} from "./destination";
import { applyEdits } from "./edits";
import { type Flags, HELP, readFlags } from "./flags";
import { joinParts } from "./parts";

const MOST_BLOCKERS = 10;

/** The defaults are those of the page's dialog. */
function optionsFor(checkpoint: Checkpoint, format: ExportFormat, flags: Flags, to: Destination): ExportOptions {
  const names = flags.names ?? (wantsLabels(checkpoint, format) ? "labels" : "keys");
  const name = to.fileName?.replace(/\.zip$/, "");
  return {
    name: format === "tf-bundle" ? name?.replace(/\.index$/, "") : name,
    names: oneOf("names", names, ["keys", "labels"] as const),
    bundle: flags.bundle === undefined ? undefined : oneOf("bundle", flags.bundle, ["plain", "tf2"] as const),
    nested: !flags.flat,
    zip: name !== to.fileName,
    externalData: flags["external-data"],
  };
}

async function planFor(checkpoint: Checkpoint, format: ExportFormat, options: ExportOptions): Promise<ExportPlan> {
  if (format === "onnx" && "weightroom.model" in checkpoint.metadata) {
    throw new WeightroomError("no-graph", "Only the page can write the graph of a model that was trained in it.");
  }
  const plan = await checkpoint.planExport(format, options);
  const [first, ...others] = plan.blockers;
  if (!first) return plan;
  for (const { message } of others.slice(0, MOST_BLOCKERS)) remark(message);
  if (others.length > MOST_BLOCKERS) remark(`And ${others.length - MOST_BLOCKERS} more.`);
  throw new WeightroomError(first.code, `${first.message} Nothing was written.`);
}

async function write(checkpoint: Checkpoint, format: ExportFormat, options: ExportOptions, folder: string) {
  const held = heldOf(checkpoint);
  const written = await withProgress("Writing", (task) =>
    runInWorker([held], (calls) => calls.export(held.id, format, options, folder), task),
  );
  return written.map(({ name }) => name);
}

async function run(args: string[]): Promise<number> {
  const { flags, parts, edits } = readFlags(args);
  if (flags.output === undefined) throw new Misuse("say where to write with -o.");
  const destination = destinationOf(flags.output);
  const wantedFormat =
    flags.format === undefined ? formatByExtension(destination) : oneOf("format", flags.format, EXPORT_FORMATS);

  const warnings: string[] = [];
  const checkpoint = await applyEdits(await joinParts(parts, flags, warnings), edits, warnings);
  const format = wantedFormat ?? usualFormat(checkpoint);
  const options = optionsFor(checkpoint, format, flags, destination);
  const plan = await planFor(checkpoint, format, options);
  const paths = pathsFor(destination, format, plan);
  const isForced = Boolean(flags.force);
  refuseToReplace(paths, isForced);
  await writeAndRename(destination, paths, isForced, (temporary) => write(checkpoint, format, options, temporary));

  warnings.push(...plan.warnings);
  const notes = plan.notes.filter((note) => !plan.warnings.includes(note));
  const files = plan.files.map(({ bytes }, at) => ({ path: paths[at] as string, bytes }));
  for (const warning of warnings) remark(`warning: ${warning}`);
  if (flags.json) {
    printJson({ format, files, variables: checkpoint.variables.length, edits: checkpoint.edits, warnings, notes });
    return 0;
  }
  for (const note of notes) remark(`note: ${note}`);
  print(`Wrote ${plural(checkpoint.variables.length, "variable")} as ${format}.`);
  printTable<(typeof files)[number]>(
    [
      { title: "FILE", cell: ({ path }) => path },
      { title: "SIZE", cell: ({ bytes }) => formatBytes(bytes), isNumber: true },
    ],
    files,
  );
  return 0;
}

export const exportCommand: Subcommand = { help: HELP, run };
