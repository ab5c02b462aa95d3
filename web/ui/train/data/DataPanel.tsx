// The data that a run trains on, and the way to give its model other data.
import { Button, Dialog, showDialog, useTask } from "../../kit";
import { Panel } from "../Panel";
import { changeData } from "../runs/actions";
import type { Run } from "../runs/run";
import { DataPicker, useDataChoice } from "./DataPicker";
import { DataPreview, describeSizes } from "./DataPreview";

function ChangeDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  // The run lends its columns, classes and picture size, as it will when it trains.
  const from = useTask(() => run.trainer.checkpoint(), [run]);
  const initial = run.data && typeof run.data === "object" ? run.data : { train: [] };
  const choice = useDataChoice(initial, true, from.value);
  const use = () => {
    onClose();
    if (choice.ready) void changeData(run, choice.ready);
  };
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={!choice.ready} onClick={use}>
        Use this data
      </Button>
    </>
  );
  return (
    <Dialog title="Train this model on other data" wide onClose={onClose} actions={actions}>
      <DataPicker choice={choice} />
    </Dialog>
  );
}

export function DataPanel({ run }: { run: Run }) {
  const { data } = run.trainer;
  const preview = () =>
    showDialog((close) => (
      <Dialog title={data.name} wide onClose={close}>
        <DataPreview summary={data} />
      </Dialog>
    ));
  return (
    <Panel title="Data">
      <p class="breakable">
        <strong>{data.name}</strong>
        <br />
        <span class="muted small">{describeSizes(data)}</span>
      </p>
      <div class="row">
        <Button size="small" icon="eye" onClick={preview}>
          Preview
        </Button>
        <Button
          size="small"
          icon="database"
          onClick={() => showDialog((close) => <ChangeDialog run={run} onClose={close} />)}
        >
          Change data…
        </Button>
      </div>
    </Panel>
  );
}
