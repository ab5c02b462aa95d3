// What averaging the parts would give, or why it cannot be done.
import type { Checkpoint } from "../../api";
import { Placeholder, plural } from "../kit";

export function Averaging({ result, count }: { result: Checkpoint | undefined; count: number }) {
  if (result) {
    return (
      <Placeholder icon="merge" title={`The average of ${plural(count, "checkpoint")}`}>
        <p>
          {result.summary.text} Weights and buffers are averaged in f64. Integers and counters come from the last part,
          and optimizer state is left out.
        </p>
      </Placeholder>
    );
  }
  return (
    <Placeholder icon="merge" title="Average checkpoints of one model">
      <p>The last few of a run, or fine-tunings of one base, often do better together than any of them does alone.</p>
    </Placeholder>
  );
}
