// The dev score that a run's header shows.
import type { Score } from "../../../api";
import { useTask } from "../../kit";
import type { Run } from "../runs/run";

/** While training, that of the last check. At rest, that of the model as it is, or none. */
export function useDevScore(run: Run): Score | undefined {
  const { latest, score, cachesFeatures } = run.status.value;
  const { sizes, source } = run.trainer.data;
  const isTraining = run.isTraining.value;
  // Running a whole network on photos can take minutes, which Results spends already.
  const isQuick = source !== "pictures" || (cachesFeatures && latest !== undefined);
  const isWanted = !isTraining && !score && sizes.dev > 0 && isQuick && run.hasLearned.value;
  const measured = useTask(() => (isWanted ? run.trainer.evaluate("dev") : undefined), [isWanted, run.version.value]);
  return isTraining ? latest : (score ?? measured.value);
}
