// Transfer learning in two stages: a new head on a frozen base, and then the last block too.
import { learningNames } from "../layers/rows";
import { setOwnRates } from "../settings/OwnRates";
import type { Run } from "./run";

const HEAD_RATE = 0.003;
const HEAD_EPOCHS = 30;
const HEAD_BATCH = 20;
/** Features that are already good are wrecked by the rate that a new head needs. */
const BLOCK_RATE = 0.0001;
const BLOCK_EPOCHS = 3;

/** The names of the layers that can learn before the head, and of those in the last block. */
function baseOf(run: Run) {
  const { outline } = run.setup.value;
  const { layers } = run.model.value;
  return {
    base: learningNames(layers, outline, { start: 0, end: outline.head ?? 0 }),
    lastBlock: outline.lastBlock ? learningNames(layers, outline, outline.lastBlock) : [],
  };
}

/** Freezes all before the head. The source's own optimizer was for another job, so it is replaced. */
export async function prepareHead(run: Run): Promise<void> {
  const { sizes } = run.trainer.data;
  const batchSize = Math.min(HEAD_BATCH, sizes.train);
  await run.freeze(baseOf(run).base);
  await run.configure({
    optimizer: { name: "adam", learningRate: HEAD_RATE },
    schedule: { type: "constant" },
    layerSettings: {},
    batchSize,
    devEvery: sizes.dev > 0 ? Math.floor(sizes.train / batchSize) : 0,
  });
  run.length.value = { amount: HEAD_EPOCHS, unit: "epochs" };
}

/** The block to offer, once the head alone has been trained. */
export function blockToUnfreeze(run: Run): { title: string; rate: number } | undefined {
  const { outline, step, settings } = run.setup.value;
  const { frozen, learning } = run.layerNames.value;
  const { base, lastBlock } = baseOf(run);
  const isBaseFrozen = frozen.length < learning.length && base.every((name) => frozen.includes(name));
  if (!outline.lastBlock || lastBlock.length === 0 || !isBaseFrozen || step <= run.frozenAt) return undefined;
  const rate = Math.min(BLOCK_RATE, Number((settings.optimizer.learningRate / 10).toPrecision(3)));
  return { title: outline.lastBlock.title, rate };
}

export async function trainLastBlock(run: Run, learningRate: number): Promise<void> {
  const { lastBlock } = baseOf(run);
  await run.stop();
  await run.setFrozen(lastBlock, false);
  await setOwnRates(run, lastBlock, { learningRate });
  run.length.value = { amount: BLOCK_EPOCHS, unit: "epochs" };
  run.start();
}
