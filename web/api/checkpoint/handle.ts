// A checkpoint as callers see it: plain fields, and methods that ask a worker.
import { toFailure, WeightroomError } from "../errors";
import type { Work } from "./connection";
import { type Job, run } from "./pool";
import {
  type Held,
  isLink,
  type Made,
  type Outline,
  type RawProblem,
  type Rule,
  type Source,
  type Sources,
  type Written,
} from "./protocol";
import { removeScratch, scratchName } from "./scratch";
import type {
  CastOptions,
  Checkpoint,
  ExportFormat,
  ExportOptions,
  ExportPlan,
  Problem,
  Recipe,
  RenameRule,
  Task,
  Window,
} from "./types";

/** An export of fewer bytes is prepared in memory. */
const SMALL_EXPORT = 64 << 20;

/** A regular expression can take for ever, and nothing but ending its worker stops it. */
const PATTERN_JOB: Job = {
  limit: { ms: 20_000, error: new WeightroomError("bad-pattern", "That pattern takes too long. Use a simpler one.") },
};

const states = new WeakMap<object, Held>();
let nextId = 0;

export function invalid(message: string): WeightroomError {
  return new WeightroomError("invalid-argument", message);
}

export function heldOf(checkpoint: Checkpoint): Held {
  const held = states.get(checkpoint);
  if (!held) throw invalid("That is not a checkpoint. Pass one from open(), merge() or library.load().");
  return held;
}

export function problemsOf(problems: RawProblem[]): Problem[] {
  return problems.map(({ variable, ...problem }) => (variable === null ? problem : { ...problem, variable }));
}

function ruleOf(from: string | RegExp | RenameRule, to?: string): Rule {
  let rule = { flags: "g", ...(from as RenameRule) } as Partial<Rule>;
  if (typeof from === "string") rule = { syntax: "prefix", from, to, flags: "" };
  if (from instanceof RegExp) rule = { syntax: "regex", from: from.source, to, flags: from.flags };
  if ([rule.syntax, rule.from, rule.to].every((field) => typeof field === "string")) return rule as Rule;
  throw invalid("Give rename a prefix or a regular expression, and the text to put in its place.");
}

const jobFor = ({ syntax }: { syntax?: string }) => (syntax === "regex" ? PATTERN_JOB : {});

/** Runs an export or a pack. The files are put together here, so that they owe nothing to the worker. */
export async function write(
  checkpoint: Checkpoint,
  work: (scratch: string | undefined) => Work<Written[]>,
  task: Task = {},
): Promise<File[]> {
  const held = heldOf(checkpoint);
  const { bytes, values } = checkpoint.summary.total;
  // Quantised values go out as f32.
  const scratch = Math.max(bytes, 4 * values) > SMALL_EXPORT ? await scratchName() : undefined;
  try {
    const files = await run([held], work(scratch), task);
    // With any other type, a browser adds an extension to a name such as "checkpoint".
    return files.map(({ name, parts }) => new File(parts, name, { type: "application/octet-stream" }));
  } catch (error) {
    if (scratch) void removeScratch(scratch);
    throw error;
  }
}

/** Without a task's signal and callback, which cannot go to a worker. */
const castOptions = (options?: CastOptions) => ({ keepOptimizerState: options?.keepOptimizerState });

function exportOptions({ name, bundle, nested, zip, names, externalData, module }: ExportOptions): ExportOptions {
  return { name, bundle, nested, zip, names, externalData, module };
}

export interface Exporter {
  plan(options: ExportOptions): Promise<ExportPlan>;
  write(options: ExportOptions & Task): Promise<File[]>;
}

/** Is given the viewer's own exporter, and returns that or another. */
type ExportRoute = (checkpoint: Checkpoint, format: string, plain: Exporter) => Exporter;

let route: ExportRoute = (_checkpoint, _format, plain) => plain;

/** Lets the trainer write what only it can, such as a run's graph. `choose` is asked for every plan and export. */
export function routeExports(choose: ExportRoute): void {
  route = choose;
}

function exporterFor(checkpoint: Checkpoint, format: ExportFormat): Exporter {
  return route(checkpoint, String(format), viewerExporter(checkpoint, String(format)));
}

/** The writers of the checkpoint crate, which know variables but not the layers of a run. */
function viewerExporter(checkpoint: Checkpoint, format: string): Exporter {
  const held = heldOf(checkpoint);
  return {
    async plan(options) {
      const plan = JSON.parse(await run([held], (calls) => calls.planExport(held.id, format, exportOptions(options))));
      return { ...plan, blockers: problemsOf(plan.blockers) };
    },
    write: (options) =>
      write(
        checkpoint,
        (scratch) => (calls) => calls.export(held.id, format, exportOptions(options), scratch),
        options,
      ),
  };
}

/** `sources` has at least the files that the checkpoint reads. */
export function toCheckpoint(
  { index, outline }: Made,
  sources: Sources,
  recipe: Recipe = { step: "open" },
): Checkpoint {
  const { files: ids, problems, ...fields }: Outline = JSON.parse(outline);
  const held: Held = { id: nextId++, index, files: new Map(ids.map((id) => [id, sources.get(id) as Source])) };
  const { id } = held;
  const ask = <T>(work: Work<T>, job?: Job) => run([held], work, job);
  const askJson = async (work: Work<string>, job?: Job) => JSON.parse(await ask(work, job));
  const edit = async (next: Recipe, work: Work<Made>, job?: Job) =>
    toCheckpoint(await ask(work, job), held.files, next);

  const checkpoint: Checkpoint = {
    ...fields,
    files: [...held.files.values()].filter((source): source is File => !isLink(source)),
    links: [...held.files.values()].filter(isLink),
    recipe,
    problems: problemsOf(problems),

    read: async (name, task) => (await checkpoint.readMany([name], task))[0] as Uint8Array,
    readMany: (names, task) => ask((calls) => calls.readMany(id, Array.from(names, String)), task),
    readStrings: (name, task) => ask((calls) => calls.readStrings(id, String(name)), task),
    descriptions: () => ask((calls) => calls.descriptions(id)),
    stats: (name, options) => ask((calls) => calls.stats(id, String(name), options?.allowDamaged ?? false), options),
    async verify(task) {
      try {
        return problemsOf(await askJson((calls) => calls.verify(id), task));
      } catch (error) {
        if (task?.signal?.aborted) throw error;
        return [{ file: fields.name, ...toFailure(error) }];
      }
    },
    async examine(task) {
      const examination = await askJson((calls) => calls.examine(id), task);
      return { ...examination, problems: problemsOf(examination.problems) };
    },
    async health(task) {
      const { findings, problems } = await checkpoint.examine(task);
      // No findings would say that all is well with values that were never seen.
      const unread = problems.find(({ code }) => code === "checksum" || code === "file-changed");
      if (unread) throw new WeightroomError(unread.code, unread.message);
      return findings;
    },

    overview: () => askJson((calls) => calls.overview(id)),
    list: (query = {}) => askJson((calls) => calls.list(id, query), jobFor(query)),
    describe: (name) => askJson((calls) => calls.describe(id, String(name))),
    heatmap: (name, window, task) => ask((calls) => calls.heatmap(id, String(name), window), task),
    grid: async (name, window?: Window, task?: Task) => ({
      cells: await askJson((calls) => calls.grid(id, String(name), window), task),
    }),
    tiles: (name, { start = 0, count = 64 } = {}, task = {}) =>
      ask((calls) => calls.tiles(id, String(name), start, count), task),

    select: (names) => edit({ step: "select", of: recipe, names }, (calls) => calls.select(id, names)),
    remove: (names) => edit({ step: "remove", of: recipe, names }, (calls) => calls.remove(id, names)),
    bareStateDict: (prefix) =>
      edit({ step: "bareStateDict", of: recipe, prefix }, (calls) =>
        calls.bareStateDict(id, prefix === undefined ? prefix : String(prefix)),
      ),
    strip: () => edit({ step: "strip", of: recipe }, (calls) => calls.strip(id)),
    async rename(from: string | RegExp | RenameRule, to?: string) {
      const rule = ruleOf(from, to);
      return edit({ step: "rename", of: recipe, rule }, (calls) => calls.rename(id, rule), jobFor(rule));
    },
    async previewRename(given) {
      try {
        const rule = ruleOf(given);
        return await askJson((calls) => calls.previewRename(id, rule), jobFor(rule));
      } catch (error) {
        return { changes: [], error: toFailure(error).message };
      }
    },
    cast: (dtype, options) =>
      edit({ step: "cast", of: recipe, dtype, options: castOptions(options) }, (calls) =>
        calls.cast(id, String(dtype), castOptions(options)),
      ),
    previewCast: (dtype, options) =>
      askJson((calls) => calls.previewCast(id, String(dtype), castOptions(options)), options),

    planExport: (format, options = {}) => exporterFor(checkpoint, format).plan(options),
    export: (format, options = {}) => exporterFor(checkpoint, format).write(options),
  };
  states.set(checkpoint, held);
  return checkpoint;
}
