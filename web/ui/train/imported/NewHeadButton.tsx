import type { TrainerOptions } from "../../../api";
import { attempt, Button } from "../../kit";
import { launch } from "../runs/launch";
import type { Run } from "../runs/run";
import type { RunRequest } from "../runs/store";
import { trainHead } from "../runs/transfer";

interface Props {
  request: RunRequest;
  data: TrainerOptions["data"];
  isPrimary?: boolean;
}

/** Makes the run with a new head for `data`, and trains only that. */
export function NewHeadButton({ request, data, isPrimary }: Props) {
  const onReady = (run: Run) => attempt("Starting", () => trainHead(run));
  const start = () => launch({ ...request, options: { ...request.options, data, newHead: true }, onReady });
  return (
    <Button variant={isPrimary ? "primary" : undefined} icon="play" disabled={!data} onClick={start}>
      Train a new head
    </Button>
  );
}
