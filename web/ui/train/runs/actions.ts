// What the user can do with a run that is open. Each action shows its own failure.
import { batch } from "@preact/signals";
import {
  type Checkpoint,
  type DataFiles,
  type ExportFormat,
  type LibraryEntry,
  library,
  type Optimizer,
  type RunSummary,
} from "../../../api";
import { showExportDialog } from "../../edit/ExportDialog";
import { askName, attempt, formatCount } from "../../kit";
import { downloadCheckpoint, loadEntry, saveToLibrary, showCheckpoint, storageFailure } from "../../state";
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
  const { step, revision, score } = run.trainer.status;
  const summary = { ...run.identity.value, step, revision };
  if (!score) return summary;
  return { ...summary, devLoss: score.loss, devAccuracy: Number.isFinite(score.accuracy) ? score.accuracy : undefined };
}

/** Resolves with whether it is in the library now. */
async function save(run: Run, name: string): Promise<boolean> {
  // Training waits, so that the step in the library is the step in the file.
  const wasTraining = run.isTraining.value;
  await run.pause();
  const checkpoint = await snapshot(run);
  const isSaved = Boolean(checkpoint && (await saveToLibrary(name, checkpoint, { run: summaryOf(run) })));
  if (wasTraining) run.resume();
  return isSaved;
}

export async function saveByHand(run: Run): Promise<boolean> {
  const name = await askName({ title: "Save a checkpoint", action: "Save", name: nameAtStep(run) });
  return name !== undefined && save(run, name);
}

/** Gives a trained model a name in the library before it is changed, so that it is easy to find again. */
export async function keepBeforeEdit(run: Run): Promise<void> {
  await run.stop();
  const { step, revisedAt } = run.trainer.status;
  if (!run.autosaves.value || step === revisedAt) return;
  const name = `${run.identity.value.name} before the change`;
  const saves = (await library.list().catch(() => [])).filter((entry) => run.isHeldBy(entry));
  if (saves.some(({ kind }) => kind === "named")) return;
  const automatic = saves.find((entry) => entry.kind === "auto" && entry.run?.id === run.identity.value.id);
  if (automatic) await attempt("Naming the save", () => library.rename(automatic.id, name));
  else await save(run, name);
}

export async function duplicate(run: Run): Promise<void> {
  await attempt(`Copying ${run.identity.value.name}`, async () => {
    const trainer = await run.trainer.clone();
    const parent = { ...asParent(run), step: trainer.status.step };
    const copy = new Run(trainer, newIdentity(`${parent.name} copy`, parent), run.data, run.source);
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
  await attempt("Renaming", async () => {
    if (run.autosaves.value) await run.setAutosave(true);
    if (!storageFailure.value) await library.renameRun(run.identity.value.id, name);
  });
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
  const { identity, data, source, leg } = run;
  const kept = leg.value;
  const onReady = (moved: Run) => {
    moved.leg.value = kept;
    if (wasTraining) moved.resume();
  };
  await launch({ identity: identity.value, options: { from, data, backend }, source, replaces: run, onReady });
}

/** Gives up the state that the run is in for a save of it, and trains on from there. */
export async function goBack(run: Run, entry: LibraryEntry, optimizer: Optimizer): Promise<void> {
  const goal = run.leg.value?.goal ?? run.trainer.status.step;
  await run.stop();
  const from = await loadEntry(entry);
  if (!from) return;
  const { identity, data, source } = run;
  const onReady = (back: Run) => back.start(goal);
  await launch({ identity: identity.value, options: { from, data, optimizer }, source, entry, replaces: run, onReady });
}

/** For a model that was opened without data: asks for it as opening the model did. */
export async function addData(run: Run): Promise<void> {
  const { source } = run;
  const request = { identity: run.identity.value, replaces: run };
  if (source && run.isAsImported.value) {
    const options = { ...source.choices, from: source.from };
    return importModel(source.from, { ...request, options, isChange: true });
  }
  const from = await snapshot(run);
  if (from) await launch({ ...request, source, options: { from } });
}

/** The layers, the values, the locks and the settings stay. A run that has trained stays too, beside the new one. */
export async function changeData(run: Run, data: "mnist" | DataFiles, newHead: boolean): Promise<void> {
  await run.stop();
  const from = await snapshot(run);
  if (!from) return;
  const identity = run.identity.value;
  const hasTrained = run.trainer.status.history.train.length > 0;
  const place = hasTrained ? { identity: newIdentity(identity.name, asParent(run)) } : { identity, replaces: run };
  await launch({ ...place, source: run.source, options: { from, data, newHead, allowNewData: true }, isChange: true });
}

export async function close(run: Run): Promise<void> {
  batch(() => {
    runs.value = runs.value.filter((other) => other !== run);
    if (activeRun.value === run) activeRun.value = runs.value.at(-1);
  });
  await attempt("Closing the run", () => run.dispose());
}
