// Reads an imported model's file once more, with a correction.
import type { DataOptions, TrainerOptions } from "../../../api";
import { attempt } from "../../kit";
import { launch, newIdentity } from "../runs/launch";
import type { ImportSource, Run } from "../runs/run";

/** After a reload the file is no longer at hand, but a model that has not changed still holds all its values. */
export const canImportAgain = (run: Run): boolean => run.source !== undefined || run.isAsImported.value;

async function sourceOf({ source, trainer }: Run): Promise<ImportSource> {
  if (source) return source;
  const { output, loss, lossBasis, basis, candidates } = trainer.importRecord?.report ?? {};
  const correction = basis === "given" && { model: trainer.model, convention: candidates?.[0]?.convention };
  const choices = { output, loss: lossBasis === "given" ? loss : undefined, ...correction };
  return { from: await trainer.sourceCheckpoint(), choices };
}

/** A resumed run was given only its files. The options for reading them are in its checkpoint. */
async function dataOf({ data, trainer }: Run, change: DataOptions): Promise<TrainerOptions["data"]> {
  if (!data || data === "mnist") return data;
  const { metadata } = await trainer.checkpoint();
  const saved: DataOptions = JSON.parse(`${metadata["weightroom.run"]}`).data.schema.options;
  const options = Object.fromEntries(Object.entries(saved).filter(([, value]) => value !== null));
  return { train: data.train, dev: data.dev, test: data.test, ...options, ...change };
}

/** An import that is still as it came is made again in place. Anything else stays, and the result is a new run. */
export async function importAgain(run: Run, change: ImportSource["choices"], dataChange: DataOptions = {}) {
  await run.stop();
  const options = await attempt("Reading the model", async () => {
    const { from, choices } = await sourceOf(run);
    return { ...choices, from, data: await dataOf(run, dataChange), ...change };
  });
  if (!options) return;

  const identity = run.identity.value;
  const place = run.isAsImported.value
    ? { identity, replaces: run }
    : { identity: newIdentity(identity.name, { name: `${options.from.name}, imported again` }) };
  const { frozen } = run.layerNames.value;
  const keepLocks = async (next: Run) => {
    const locks = frozen.filter((name) => next.layerNames.value.learning.includes(name));
    if (locks.length > 0) await next.setFrozen(locks, true);
  };
  await launch({ ...place, options, prepare: keepLocks, isChange: true });
}
