// The data that a run trains on, and the way to give its model other data.
import { Button, Dialog, showDialog } from "../../kit";
import { Panel } from "../Panel";
import type { Run } from "../runs/run";
import { showChangeDataDialog } from "./ChangeDataDialog";
import { DataPreview, describeSizes } from "./DataPreview";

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
        <Button size="small" icon="database" onClick={() => showChangeDataDialog(run)}>
          Change data…
        </Button>
      </div>
    </Panel>
  );
}
