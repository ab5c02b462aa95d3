// What the user can do with a run that is open. Each action shows its own failure.
import { batch } from "@preact/signals";
import type {
  Checkpoint,
  DataFiles,
  ExportFormat,
  LibraryEntry,
  Optimizer,
  RunSummary,
  TrainerOptions,
} from "../../../api";
import { showExportDialog } from "../../edit/ExportDialog";
import { askName, attempt, formatCount } from "../../kit";
import { downloadCheckpoint, loadEntry, saveToLibrary, showCheckpoint } from "../../state";
import { addRun, importModel, launch, newIdentity } from "./launch";
import type { BackendChoice } from "./preferences";
import { Run } from "./run";
import { activeRun, runs } from "./store";

const nameAtStep = (run: Run) => `${run.identity.value.name} at step ${formatCount(run.trainer.status.step)}`;

const asParent = (run: Run) => ({ name: run.identity.value.name, step: run.trainer.status.step });

function snapshot(run: Run): Promise<Checkpoint | undefined> {
  return attempt("Reading the model", () => run.trainer.checkpoint());
}

function summaryOf(run: Run): RunSummary {
  const { step, score: dev } = run.trainer.status;
  if (!dev) return { ...run.identity.value, step };
  const devAccuracy = Number.isFinite(dev.accuracy) ? dev.accuracy : undefined;
  return { ...run.identity.value, step, devLoss: dev.loss, devAccuracy };
}

/** Resolves with whether it is in the library now. */
async function save(run: Run, name: string): Promise<boolean> {
  // Training waits, so that the step in the library is the step in the file.
  const wasTraining = run.isTraining.value;
  await run.pause();
  const checkpoint = await snapshot(run);
  const isSaved = Boolean(checkpoint && (await saveToLibrary(name, checkpoint, { run: summaryOf(run) })));
  if (isSaved) {
    run.isUnsaved.value = false;
    run.keptAt = run.trainer.status.step;
  }
  if (wasTraining) run.resume();
  return isSaved;
}

export async function saveByHand(run: Run): Promise<boolean> {
  const name = await askName({ title: "Save a checkpoint", action: "Save", name: nameAtStep(run) });
  return name !== undefined && save(run, name);
}

/** Later automatic saves would prune the last trace of the model as it was trained. */
export async function keepBeforeEdit(run: Run): Promise<void> {
  await run.stop();
  const { step, history } = run.trainer.status;
  if (run.autosaves.value && history.train.length > 0 && step !== run.keptAt) {
    await save(run, `${run.identity.value.name} before the change`);
  }
}

export async function duplicate(run: Run): Promise<void> {
  await attempt(`Copying ${run.identity.value.name}`, async () => {
    const trainer = await run.trainer.clone();
    const parent = { ...asParent(run), step: trainer.status.step };
    const copy = new Run(trainer, newIdentity(`${parent.name} copy`, parent), run.data, run.imported);
    copy.length.value = run.length.value;
    copy.wasLoaded.value = run.wasLoaded.value;
    addRun(copy);
    if (!run.autosaves.value) return;
    await copy.setAutosave(true);
    await save(copy, copy.identity.value.name);
  });
}

export async function rename(run: Run): Promise<void> {
  const name = await askName({ title: "Rename the run", action: "Rename", name: run.identity.value.name });
  if (name === undefined) return;
  run.identity.value = { ...run.identity.value, name };
  if (run.autosaves.value) await attempt("Renaming", () => run.setAutosave(true));
}

export async function lookInside(run: Run): Promise<void> {
  const checkpoint = await snapshot(run);
  if (checkpoint) showCheckpoint(checkpoint, nameAtStep(run));
}

export async function downloadRun(run: Run): Promise<void> {
  const checkpoint = await snapshot(run);
  if (checkpoint) await downloadCheckpoint(checkpoint, `${run.identity.value.name}-step-${run.trainer.status.step}`);
}

export async function exportRun(run: Run, format: ExportFormat): Promise<void> {
  const checkpoint = await snapshot(run);
  if (checkpoint) showExportDialog(checkpoint, run.identity.value.name, format);
}

/** Shows it in the Variables tab, which exports to any format. */
export async function showUnderSourceNames(run: Run): Promise<void> {
  const checkpoint = await attempt("Converting the variables", () => run.trainer.sourceCheckpoint());
  if (checkpoint) showCheckpoint(checkpoint, `${run.identity.value.name} trained`);
}

export async function moveToBackend(run: Run, backend: BackendChoice): Promise<void> {
  const wasTraining = run.isTraining.value;
  await run.pause();
  const from = await snapshot(run);
  if (!from) return;
  const { identity, data, imported, leg } = run;
  const kept = leg.value;
  const onReady = (moved: Run) => {
    moved.leg.value = kept;
    if (wasTraining) moved.resume();
  };
  await launch({ identity: identity.value, options: { from, data, backend }, imported, replaces: run, onReady });
}

/** Gives up the state that the run is in for a save of it, and trains on from there. */
export async function goBack(run: Run, entry: LibraryEntry, optimizer: Optimizer): Promise<void> {
  const goal = run.leg.value?.goal ?? run.trainer.status.step;
  await run.stop();
  const from = await loadEntry(entry);
  if (!from) return;
  const { identity, data, imported } = run;
  const onReady = (back: Run) => back.start(goal);
  await launch({ identity: identity.value, options: { from, data, optimizer }, imported, replaces: run, onReady });
}

/** An import that is still as it came is made again in place. Anything else stays, and the result is a new run. */
function successorOf(run: Run) {
  const isUntouched =
    run.imported !== undefined && run.revision.value === 0 && run.status.value.step === run.imported.step;
  const identity = isUntouched ? run.identity.value : newIdentity(run.identity.value.name, asParent(run));
  return { identity, replaces: isUntouched ? run : undefined };
}

export async function importAgain(run: Run, change: Pick<TrainerOptions, "model" | "loss">): Promise<void> {
  await run.stop();
  const options = { ...run.imported?.choices, from: run.imported?.source, data: run.data, ...change };
  await launch({ ...successorOf(run), options });
}

/** For a model that was opened without data: asks for it as opening the model did. */
export async function addData(run: Run): Promise<void> {
  const { imported } = run;
  const request = { identity: run.identity.value, replaces: run };
  if (imported && run.revision.value === 0) {
    return importModel(imported.source, { ...request, options: { ...imported.choices, from: imported.source } });
  }
  const from = await snapshot(run);
  if (from) await launch({ ...request, imported, options: { from } });
}

export async function changeData(run: Run, data: "mnist" | DataFiles): Promise<void> {
  await run.stop();
  const successor = successorOf(run);
  // Importing again ranks the candidate models on the new data.
  const from = successor.replaces ? run.imported?.source : await snapshot(run);
  const imported = successor.replaces ? undefined : run.imported;
  const choices = successor.replaces && run.imported?.choices;
  if (from) await launch({ ...successor, imported, options: { ...choices, from, data, allowNewData: true } });
}

export async function close(run: Run): Promise<void> {
  batch(() => {
    runs.value = runs.value.filter((other) => other !== run);
    if (activeRun.value === run) activeRun.value = runs.value.at(-1);
  });
  await attempt("Closing the run", () => run.dispose());
}
