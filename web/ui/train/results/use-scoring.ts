// How a model does on examples it has not trained on. It follows the dev set while training, and is worked out at rest.
import { useRef, useState } from "preact/hooks";
import { useTask } from "../../kit";
import type { Run } from "../runs/run";

export type Split = "dev" | "test";
export type Scoring = ReturnType<typeof useScoring>;

/** A model may have more outputs than the data has classes. */
export const className = (run: Run, index: number): string => run.setup.value.classes[index] ?? `output ${index}`;

export function useScoring(run: Run) {
  const { trainer } = run;
  const { sizes } = trainer.data;
  const isTraining = run.isTraining.value;
  const checksDev = sizes.dev > 0 && run.setup.value.settings.devEvery > 0;
  const [chosen, setChosen] = useState<{ whileTraining?: Split; atRest?: Split }>({});
  const [requests, setRequests] = useState(0);

  const when = isTraining ? "whileTraining" : "atRest";
  const split: Split = chosen[when] ?? (sizes.test === 0 || (isTraining && checksDev) ? "dev" : "test");
  // Training makes its dev checks anyway, so following them costs no speed.
  const isLive = isTraining && checksDev && split === "dev";

  const task = useTask(() => {
    const { step, revision } = trainer.status;
    if (isLive) return trainer.lastDevAnalysis().then((analysis) => analysis && { ...analysis, split, revision });
    const isWanted = isTraining ? requests > 0 || chosen.whileTraining : run.hasLearned.value;
    if (sizes[split] === 0 || !isWanted) return undefined;
    return trainer.analyse(split).then((analysis) => ({ ...analysis, split, step, revision }));
  }, [split, requests, run.version.value, isLive && run.devStep.value]);

  // Until the first dev check of this training, what was there before stays, unless the model has been edited since.
  const shown = useRef(task.latest);
  shown.current = task.error ? undefined : (task.latest ?? shown.current);

  return {
    split,
    choose: (next: Split) => setChosen({ ...chosen, [when]: next }),
    result: shown.current?.revision === run.setup.value.revision ? shown.current : undefined,
    error: task.error,
    isSlow: Boolean(task.slow) && !isLive,
    /** Present when the result does not keep up with the model by itself. */
    request: isTraining && !isLive && sizes[split] > 0 ? () => setRequests(requests + 1) : undefined,
  };
}
