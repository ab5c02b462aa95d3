import type { TrainerOptions } from "../../../api";
import { Button } from "../../kit";
import { launch } from "../runs/launch";
import type { RunRequest } from "../runs/store";
import { prepareHead } from "../runs/transfer";

interface Props {
  request: RunRequest;
  data: TrainerOptions["data"];
  isPrimary?: boolean;
}

/** Makes the run with a new head for `data`, and trains only that. */
export function NewHeadButton({ request, data, isPrimary }: Props) {
  const options = { ...request.options, data, newHead: true };
  const start = () => launch({ ...request, options, prepare: prepareHead, onReady: (run) => run.start() });
  return (
    <Button variant={isPrimary ? "primary" : undefined} icon="play" disabled={!data} onClick={start}>
      Train a new head
    </Button>
  );
}
