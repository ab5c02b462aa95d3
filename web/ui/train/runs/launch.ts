// Makes runs: from a preset, from a checkpoint, or in place of another.
import { batch } from "@preact/signals";
import {
  type Checkpoint,
  createTrainer,
  type LibraryEntry,
  type Model,
  type Preset,
  presetPlan,
  type RunIdentity,
  type Trainer,
  type TrainerOptions,
} from "../../../api";
import { toFailure } from "../../../api/errors";
import { newId } from "../../../library/store";
import { formatName, toastError } from "../../kit";
import { entries, loadEntry } from "../../state";
import { wantedBackend, wantsAutosave } from "./preferences";
import { Run } from "./run";
import { activeRun, pending, type RunRequest, runs } from "./store";

/** A set of a few batches is checked less often than its epochs would say. */
const FEWEST_STEPS_BETWEEN_EVALUATIONS = 20;
/** A small set needs many epochs to get this far. */
const USUAL_STEPS = 1000;

export function newIdentity(wanted: string, parent?: RunIdentity["parent"]): RunIdentity {
  const taken = new Set([
    ...runs.value.map((run) => run.identity.value.name),
    ...entries.value.map((entry) => entry.run?.name),
  ]);
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted} ${number}`;
  return { id: newId(), name, ...(parent && { parent }) };
}

export function addRun(run: Run, replaces?: Run): void {
  batch(() => {
    const isOpen = replaces && runs.value.includes(replaces);
    runs.value = isOpen ? runs.value.map((other) => (other === replaces ? run : other)) : [...runs.value, run];
    activeRun.value = run;
  });
}

/** Keeps dev checks under a tenth of the time. For a single layer, a check costs more next to its steps. */
function epochsBetweenChecks({ layers }: Model): number {
  return layers.filter(({ type }) => type === "dense" || type === "conv2d").length > 1 ? 1 : 4;
}

/** Sets what the module leaves off and the page wants: a dev curve, and a length that suits the data. */
async function applyDefaults(run: Run): Promise<void> {
  const { step, stepsPerEpoch, settings, history } = run.trainer.status;
  const epochs = Math.min(200, Math.max(3, Math.round(USUAL_STEPS / stepsPerEpoch)));
  run.length.value =
    step === 0 && settings.schedule.type === "cosine"
      ? { amount: settings.schedule.steps, unit: "steps" }
      : { amount: epochs, unit: "epochs" };
  if (settings.devEvery > 0 || history.dev.length > 0 || run.trainer.data.sizes.dev === 0) return;
  const steps = stepsPerEpoch * epochsBetweenChecks(run.trainer.model);
  await run.configure({ devEvery: Math.max(FEWEST_STEPS_BETWEEN_EVALUATIONS, steps) });
}

async function adopt(trainer: Trainer, { identity, options, imported, replaces }: RunRequest): Promise<Run> {
  const { imported: report, status } = trainer;
  const source = options.from;
  const origin = imported ?? (report && source && { source, report, step: status.step });
  const run = new Run(trainer, identity, options.data, origin);
  run.wasLoaded.value = source !== undefined;
  await applyDefaults(run);
  if (replaces) {
    run.length.value = replaces.length.value;
    run.isUnsaved.value = replaces.isUnsaved.value;
    await replaces.dispose();
    // The old trainer is gone, so this one must be kept even if another tab has taken the run meanwhile.
    if (replaces.autosaves.value) await run.setAutosave(true).catch(toastError);
  } else if (wantsAutosave.value) await run.setAutosave(true);
  return run;
}

/** A saved run needs its files again. The trainer knows them when it sees them, so those of open runs are tried first. */
async function createWithKnownData(options: TrainerOptions): Promise<[Trainer, TrainerOptions["data"]]> {
  try {
    return [await createTrainer(options), options.data];
  } catch (error) {
    if (toFailure(error).code !== "data-required") throw error;
    for (const known of new Set([activeRun.value, ...runs.value].map((run) => run?.data))) {
      if (typeof known !== "object") continue;
      const trainer = await createTrainer({ ...options, data: known }).catch(() => undefined);
      if (trainer) return [trainer, known];
    }
    throw error;
  }
}

/** Progress and failure show in the tab. A newer request cancels this one. */
export async function launch(request: RunRequest): Promise<void> {
  pending.value?.cancel();
  const controller = new AbortController();
  const { signal } = controller;
  const cancel = () => {
    controller.abort();
    pending.value = undefined;
  };
  pending.value = { request, cancel };
  const onProgress: TrainerOptions["onProgress"] = (progress) => {
    if (!signal.aborted) pending.value = { request, progress, cancel };
  };
  let trainer: Trainer | undefined;
  try {
    const { options } = request;
    const [made, data] = await createWithKnownData({ backend: wantedBackend.value, ...options, onProgress, signal });
    trainer = made;
    signal.throwIfAborted();
    const run = await adopt(made, { ...request, options: { ...options, data } });
    batch(() => {
      if (!signal.aborted) pending.value = undefined;
      addRun(run, request.replaces);
      request.onReady?.(run);
    });
  } catch (error) {
    void trainer?.dispose();
    if (!signal.aborted) pending.value = { request, failure: toFailure(error), cancel };
  }
}

/** A preset's own settings and length are for MNIST; other data gets the defaults. */
export function launchPreset(
  preset: Preset,
  options: Pick<TrainerOptions, "data" | "seed">,
  onReady: (run: Run) => void,
  name: string = preset,
): Promise<void> {
  const plan = typeof options.data === "object" ? undefined : presetPlan(preset);
  return launch({
    identity: newIdentity(name),
    options: { ...plan?.settings, ...options, model: preset },
    onReady(run) {
      if (plan) run.length.value = { amount: plan.epochs, unit: "epochs" };
      onReady(run);
    },
  });
}

export function startMnist(): Promise<void> {
  return launchPreset("cnn", {}, (run) => run.start());
}

/** Only a run's last state may go on under its id: an earlier one would prune the saves that came after it. */
function identityFor(checkpoint: Checkpoint, entry?: LibraryEntry): RunIdentity {
  if (!entry) {
    const { name, format } = checkpoint;
    return newIdentity(name || "run", { name: `${name} (${formatName(format)})` });
  }
  const { run } = entry;
  if (run && isLatest(entry)) return { id: run.id, name: run.name, ...(run.parent && { parent: run.parent }) };
  return newIdentity(entry.name, { name: entry.name, entry: entry.id, step: run?.step });
}

function isLatest(entry: LibraryEntry): boolean {
  const newest = entries.value.find(({ run }) => run?.id === entry.run?.id);
  // The best save and the last automatic one are the same state when they are of the same step.
  return newest?.id === entry.id || (entry.kind === "best" && newest?.run?.step === entry.run?.step);
}

export async function trainFrom(checkpoint: Checkpoint, entry?: LibraryEntry, onReady?: (run: Run) => void) {
  const identity = identityFor(checkpoint, entry);
  const open = runs.value.find((run) => run.identity.value.id === identity.id);
  if (!open) return launch({ identity, options: { from: checkpoint }, onReady });
  if (open.isUnsaved.value && !open.isTraining.value) {
    const parent = { name: identity.name, entry: entry?.id, step: entry?.run?.step };
    return launch({ identity: newIdentity(identity.name, parent), options: { from: checkpoint }, onReady });
  }
  pending.value?.cancel();
  activeRun.value = open;
}

/** Opens a saved run. One that was interrupted goes straight on to its goal. */
export async function continueEntry(entry: LibraryEntry): Promise<void> {
  const checkpoint = await loadEntry(entry);
  const { step = 0, goal = 0 } = entry.run ?? {};
  if (checkpoint) await trainFrom(checkpoint, entry, (run) => goal > step && isLatest(entry) && run.start(goal));
}
