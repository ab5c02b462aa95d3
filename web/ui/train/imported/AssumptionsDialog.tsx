// Lets the user say what an imported checkpoint does not record, and reads the file again with that.
import { useState } from "preact/hooks";
import type { Model } from "../../../api";
import { Button, Dialog, Notice, SelectField, showDialog, TextField, useTask } from "../../kit";
import { LayerList } from "../layers/LayerList";
import { useLayerDraft } from "../layers/use-layer-draft";
import type { Run } from "../runs/run";
import { importAgain } from "./import-again";

const spell = (values: number[]) => values.map((value) => Number(value.toPrecision(7))).join(", ");
const parse = (text: string) =>
  text
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map(Number);

/** The model is given images as pixel / 255, and computes `(x - mean) / std` from that. */
function usualScalings(run: Run): Record<string, { mean: string; std: string }> {
  const { features, shape } = run.trainer.data;
  const standardised = {
    mean: spell(features.map(({ mean }) => mean)),
    std: spell(features.map(({ std }) => std || 1)),
  };
  const none = { mean: "0", std: "1" };
  if (shape.length < 3) return { "As in the file": none, "Standardised by the training set": standardised };
  return {
    "pixel / 255": none,
    "Standardised by the training set": standardised,
    "From -1 to 1": { mean: "0.5", std: "0.5" },
    "Raw pixels, 0 to 255": { mean: "0", std: spell([1 / 255]) },
  };
}

function AssumptionsDialog({ run, model, onClose }: { run: Run; model: Model; onClose: () => void }) {
  const draft = useLayerDraft(run, undefined, model.layers);
  const plan = useTask(() => run.trainer.planLayers(draft.layers), [draft.rows]);
  const [initial] = useState({ mean: spell(model.normalize?.mean ?? [0]), std: spell(model.normalize?.std ?? [1]) });
  const [scaling, setScaling] = useState(initial);
  const scalings = usualScalings(run);
  const usual = Object.entries(scalings).find(([, { mean, std }]) => mean === scaling.mean && std === scaling.std);
  const normalize = { mean: parse(scaling.mean), std: parse(scaling.std) };
  const isNumeric = (values: number[]) => values.length > 0 && values.every(Number.isFinite);

  const apply = () => {
    onClose();
    const edited = { ...model, layers: draft.layers, ...(scaling !== initial && { normalize }) };
    void importAgain(run, { model: edited, convention: run.trainer.importRecord?.report.candidates[0]?.convention });
  };
  const isValid = plan.value && isNumeric(normalize.mean) && isNumeric(normalize.std);
  const actions = (
    <>
      {plan.error && (
        <div class="dialog-problem">
          <Notice tone="bad">{plan.error.message}</Notice>
        </div>
      )}
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" disabled={!isValid}>
        Import again
      </Button>
    </>
  );
  return (
    <Dialog title="Edit the assumptions" wide onClose={onClose} onSubmit={apply} actions={actions}>
      <div class="train-fields assumed-scaling">
        <SelectField
          label="Input scaling"
          options={[...Object.keys(scalings), ...(usual ? [] : ["Other"])].map((value) => ({ value, label: value }))}
          value={usual?.[0] ?? "Other"}
          onChange={(name) => setScaling(scalings[name] ?? scaling)}
        />
        {(["mean", "std"] as const).map((part) => (
          <TextField
            key={part}
            label={part === "mean" ? "Subtract" : "Then divide by"}
            value={scaling[part]}
            invalid={!isNumeric(normalize[part])}
            onChange={(text) => setScaling({ ...scaling, [part]: text })}
          />
        ))}
      </div>
      <LayerList draft={draft} infos={plan.latest?.layers} />
    </Dialog>
  );
}

export function showAssumptionsDialog(run: Run): void {
  const model = run.trainer.importRecord?.report.candidates[0]?.model ?? run.trainer.model;
  showDialog((close) => <AssumptionsDialog run={run} model={model} onClose={close} />);
}
