// What to do next with a pretrained model, and why its first epoch is slow.
import { useState } from "preact/hooks";
import { attempt, Button, formatCount, formatNumber, IconButton, Notice } from "../kit";
import { keepBeforeEdit } from "./runs/actions";
import type { Run } from "./runs/run";
import { blockToUnfreeze, prepareHead, trainLastBlock } from "./runs/transfer";

function FirstEpoch({ run }: { run: Run }) {
  const { step, stepsPerEpoch, cachesFeatures } = run.status.value;
  if (!cachesFeatures || step - run.frozenAt >= stepsPerEpoch) return null;
  return (
    <Notice>In this first epoch the frozen layers run once for each example. Later epochs are far quicker.</Notice>
  );
}

/** How many outputs the model has, if that is more than the data has classes. */
function surplusOutputs(run: Run): number | undefined {
  const { outputs, layers, outline } = run.setup.value;
  const shape = layers.at(-1)?.output ?? [];
  const [width = 0] = shape;
  const isClassifier = outputs === "classes" && shape.length === 1 && outline.head !== undefined;
  const classes = run.trainer.data.classes.length;
  return isClassifier && run.trainer.importRecord && classes > 0 && width > classes ? width : undefined;
}

function offerFor(run: Run) {
  const outputs = surplusOutputs(run);
  if (outputs !== undefined) {
    const take = async () => {
      await keepBeforeEdit(run);
      await run.edit((trainer) => trainer.replaceHead().then(() => prepareHead(run)));
      run.start();
    };
    const text = `The model has ${formatCount(outputs)} outputs, and this data has ${run.trainer.data.classes.length} classes.`;
    return { text, action: "Train a new head", take };
  }
  const block = blockToUnfreeze(run);
  return (
    block && {
      text: `So far only the head has learned. Training ${block.title} too, at a rate of ${formatNumber(block.rate)}, is slower but often gains more.`,
      action: "Unfreeze the last block",
      take: () => trainLastBlock(run, block.rate),
    }
  );
}

export function NextStep({ run }: { run: Run }) {
  const [declined, setDeclined] = useState<string>();
  if (run.isTraining.value) return <FirstEpoch run={run} />;
  const offer = offerFor(run);
  if (!offer || offer.action === declined) return null;
  const actions = (
    <>
      <Button size="small" variant="primary" icon="play" onClick={() => attempt("Starting", offer.take)}>
        {offer.action}
      </Button>
      <IconButton icon="close" label="No, thanks" onClick={() => setDeclined(offer.action)} />
    </>
  );
  return <Notice actions={actions}>{offer.text}</Notice>;
}
