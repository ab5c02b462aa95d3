// Asynchronous work that follows a component's inputs: newer inputs cancel it, and a late answer is dropped.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Failure, type Task, toFailure } from "../../api";
import { Button } from "./Button";
import { Notice, Progress } from "./Feedback";

/** Shorter work shows no progress bar, which would only flicker. */
export const PROGRESS_DELAY_MS = 300;

export interface TaskState<Result> {
  /** For the present inputs only. */
  value?: Result;
  /** The last result, even for earlier inputs: to keep on the screen while the next is on its way. */
  latest?: Result;
  error?: Failure;
  /** Present while it is taking long. */
  slow?: { fraction?: number };
  cancel(): void;
  retry(): void;
}

/** `work` may return undefined when there is nothing to do. */
export function useTask<Result>(
  work: (task: Required<Task>) => Promise<Result> | undefined,
  inputs: readonly unknown[],
): TaskState<Result> {
  type Outcome = Omit<TaskState<Result>, "cancel" | "retry"> & { of?: AbortController };
  const [outcome, setOutcome] = useState<Outcome>({});
  const [tries, setTries] = useState(0);
  const controller = useMemo(() => new AbortController(), [...inputs, tries]);
  const previous = useRef(Promise.resolve());

  useEffect(() => {
    let current = true;
    let fraction: number | undefined;
    const report = (next: Outcome) => current && setOutcome(({ latest }) => ({ latest, ...next, of: controller }));
    const onProgress = (done: number, total: number) => {
      fraction = done / total;
    };
    const timer = setInterval(() => report({ slow: { fraction } }), PROGRESS_DELAY_MS);
    let settled = false;
    const run = async (): Promise<Outcome> => {
      const promise = current && work({ signal: controller.signal, onProgress });
      if (!promise) return {};
      const value = await promise;
      return { value, latest: value };
    };
    // In turn, skipping what is already out of date: typing would otherwise start a worker for each letter.
    previous.current = previous.current
      .then(run)
      .catch((error): Outcome => ({ error: toFailure(error), latest: undefined }))
      .then((next) => {
        settled = true;
        clearInterval(timer);
        report(next);
      });
    return () => {
      current = false;
      clearInterval(timer);
      // Cancelling can cost a worker, so work that is about to end is left to.
      setTimeout(() => settled || controller.abort(), PROGRESS_DELAY_MS);
    };
  }, [controller]);

  return {
    ...(outcome.of === controller ? outcome : { latest: outcome.latest }),
    cancel: () => controller.abort(),
    retry: () => setTries(tries + 1),
  };
}

/** The progress or the failure of a task; nothing once it has succeeded. */
export function TaskStatus({ task, label }: { task: TaskState<unknown>; label: string }) {
  if (task.slow) return <Progress label={label} fraction={task.slow.fraction} onCancel={task.cancel} />;
  if (!task.error) return null;
  if (task.error.code !== "cancelled") return <Notice tone="bad">{task.error.message}</Notice>;
  const again = (
    <Button size="small" onClick={task.retry}>
      Start again
    </Button>
  );
  return <Notice actions={again}>Cancelled.</Notice>;
}
