// From files whose sizes are known to checkpoints.
import { type Failure, toFailure } from "../errors";
import type { Work } from "./connection";
import { problemsOf, toCheckpoint } from "./handle";
import { run, runWithLinks } from "./pool";
import { isLink, type Missing, type Source, type Sources } from "./protocol";
import type { Opened, Problem, Task } from "./types";
import type { Calls } from "./worker/calls";

export interface Attempt {
  opened: Opened;
  missing: Missing[];
  /** Links that could not be read. Whatever `opened` says of them is not to be trusted. */
  unread: Map<Source, Failure>;
}

const sourceIds = new WeakMap<Source, number>();
let nextSourceId = 0;

function idOf(source: Source): number {
  const id = sourceIds.get(source) ?? nextSourceId++;
  sourceIds.set(source, id);
  return id;
}

export function pathOf(source: Source): string {
  return isLink(source) ? source.path : source.webkitRelativePath || source.name || "checkpoint";
}

/** With these problems too, which belong to no checkpoint. */
export function withProblems(opened: Opened, more: Problem[]): Opened {
  return { ...opened, problems: [...opened.problems, ...more], unopened: [...opened.unopened, ...more] };
}

/** With `name`, every checkpoint is called that. */
export async function openAs(name: string | undefined, files: Source[], task?: Task): Promise<Attempt> {
  const sources: Sources = new Map(files.map((file) => [idOf(file), file]));
  const sourceOf = (id: number) => sources.get(id) as Source;
  const work: Work<ReturnType<Calls["open"]>> = (calls) => calls.open(sources, [...sources.values()].map(pathOf), name);
  const result = await (files.some(isLink) ? runWithLinks(work, task) : run([], work, task));
  const checkpoints = result.checkpoints.map((made) => toCheckpoint(made, sources));
  const unopened = problemsOf(JSON.parse(result.unopened));
  return {
    opened: {
      checkpoints,
      problems: [...checkpoints.flatMap(({ problems }) => problems), ...unopened],
      unopened,
      waiting: Array.from(result.waiting, sourceOf).filter((source): source is File => !isLink(source)),
      alternatives: [],
    },
    missing: result.missing.map(({ of, name }) => ({ of: sourceOf(of), name })),
    unread: new Map([...result.unread].map(([id, failure]) => [sourceOf(id), failure])),
  };
}

/** Should a file ever stop the reader, the others of the drop still open. */
async function openApart(files: Source[], task?: Task): Promise<Attempt> {
  const harmless: Source[] = [];
  const stopped: Problem[] = [];
  for (const file of files) {
    try {
      await openAs(undefined, [file], task);
      harmless.push(file);
    } catch (error) {
      if (toFailure(error).code !== "internal") throw error;
      stopped.push({ file: pathOf(file), ...toFailure(error) });
    }
  }
  const attempt = await openAs(undefined, harmless, task).catch((error) => {
    if (toFailure(error).code !== "internal") throw error;
    stopped.push(...harmless.map((file) => ({ file: pathOf(file), ...toFailure(error) })));
    return openAs(undefined, [], task);
  });
  return { ...attempt, opened: withProblems(attempt.opened, stopped) };
}

export async function openSources(files: Source[], task?: Task): Promise<Attempt> {
  try {
    return await openAs(undefined, files, task);
  } catch (error) {
    if (toFailure(error).code !== "internal") throw error;
    return openApart(files, task);
  }
}
