// Makes runs: from a preset, from a checkpoint, or in place of another.
import { batch } from "@preact/signals";
import {
  type Checkpoint,
  createTrainer,
  type DataFiles,
  type DataSummary,
  describeModel,
  type LibraryEntry,
  library,
  type ModelSummary,
  newId,
  type Outline,
  type Preset,
  presetPlan,
  type RunIdentity,
  type Trainer,
  type TrainerOptions,
  toFailure,
  unusedName,
} from "../../../api";
import { formatName, toastError } from "../../kit";
import { entries } from "../../state";
import { DATA_SAMPLES } from "../data/samples";
import { wantedBackend, wantsAutosave } from "./preferences";
import { Run } from "./run";
import { activeRun, importing, type PendingRun, pending, type RunRequest, runs } from "./store";

/** A set of a few batches is checked less often than its epochs would say. */
const FEWEST_STEPS_BETWEEN_EVALUATIONS = 20;
/** A small set needs many epochs to get this far. */
const USUAL_STEPS = 1000;
/** A new model of numbers soon learns a small table's noise, so it stops after this many checks with no new best. */
const REGRESSION_PATIENCE = 10;

export function newIdentity(wanted: string, parent?: RunIdentity["parent"]): RunIdentity {
  const taken = [...runs.value.map((run) => run.identity.value.name), ...entries.value.map(({ run }) => run?.name)];
  return { id: newId(), name: unusedName(wanted, taken), ...(parent && { parent }) };
}

export function addRun(run: Run, replaces?: Run): void {
  batch(() => {
    const isOpen = replaces && runs.value.includes(replaces);
    runs.value = isOpen ? runs.value.map((other) => (other === replaces ? run : other)) : [...runs.value, run];
    activeRun.value = run;
    importing.value = undefined;
  });
}

/** Keeps dev checks under a tenth of the time. For a single layer, a check costs more next to its steps. */
function epochsBetweenChecks({ lines }: Outline): number {
  return lines.filter(({ learns }) => learns).length > 1 ? 1 : 4;
}

/** Sets what the module leaves off and the page wants: a dev curve, and a length that suits the data. */
async function applyDefaults(run: Run): Promise<void> {
  const { step, stepsPerEpoch, settings, history, hasData, outputs } = run.trainer.status;
  if (!hasData) return;
  const epochs = Math.min(200, Math.max(3, Math.round(USUAL_STEPS / stepsPerEpoch)));
  run.length.value =
    step === 0 && settings.schedule.type === "cosine"
      ? { amount: settings.schedule.steps, unit: "steps" }
      : { amount: epochs, unit: "epochs" };
  if (settings.devEvery > 0 || history.dev.length > 0 || run.trainer.data.sizes.dev === 0) return;
  const steps = stepsPerEpoch * epochsBetweenChecks(run.trainer.status.outline);
  const patience = outputs === "numbers" && !run.hasLearned.value ? REGRESSION_PATIENCE : settings.patience;
  await run.configure({ devEvery: Math.max(FEWEST_STEPS_BETWEEN_EVALUATIONS, steps), patience });
}

/** What the new run needs no save of, since it can be had again. */
function spareOf(run: Run, { entry, isChange, replaces }: RunRequest): Run["spare"] {
  if (isChange) return undefined;
  return replaces && !entry ? replaces.spare : { version: run.version.value, entry: entry?.id };
}

async function adopt(trainer: Trainer, request: RunRequest): Promise<Run> {
  const { identity, options, replaces } = request;
  const { from, output, standIns, loss, newHead, model, convention } = options;
  const choices = { output, standIns, loss, newHead, model, convention };
  const run = new Run(trainer, identity, options.data, trainer.imported && from ? { from, choices } : request.source);
  run.wasLoaded.value = from !== undefined;
  run.spare = spareOf(run, request);
  await applyDefaults(run);
  const wasTrainable = replaces?.trainer.status.hasData;
  if (wasTrainable) run.length.value = replaces.length.value;
  await request.prepare?.(run);

  const autosaves = trainer.status.hasData && (wasTrainable ? replaces.autosaves.value : wantsAutosave.value);
  if (replaces) {
    await replaces.dispose();
    // The old trainer is gone, so this one must be kept even if another tab has taken the run meanwhile.
    if (autosaves) await run.setAutosave(true).catch(toastError);
  } else if (autosaves) await run.setAutosave(true);
  if (request.isChange) await trainer.saveNow();
  return run;
}

/** Another tab may have trained the run on while this one waited for its files, or for the run to be free. */
async function withLastSave(request: RunRequest): Promise<RunRequest> {
  if (!request.carriesOn) return request;
  const entry = (await library.list()).find(({ run }) => run?.id === request.identity.id);
  if (!entry || entry.id === request.entry?.id) return request;
  return { ...request, entry, options: { ...request.options, from: await library.load(entry.id) } };
}

/** The samples that a saved run mentions, which need not be asked for. */
function samplesFor(saved: Checkpoint | undefined): DataFiles[] {
  const record = saved?.metadata["weightroom.run"] ?? "";
  return DATA_SAMPLES.filter(({ fileName }) => record.includes(fileName)).map((sample) => sample.load());
}

/** A saved run needs its files again. The trainer knows them when it sees them, so those at hand are tried first. */
async function createWithKnownData(options: TrainerOptions): Promise<[Trainer, TrainerOptions["data"]]> {
  try {
    return [await createTrainer(options), options.data];
  } catch (error) {
    if (toFailure(error).code !== "data-required") throw error;
    const ofOpenRuns = new Set([activeRun.value, ...runs.value].map((run) => run?.data));
    for (const known of [...samplesFor(options.from), ...ofOpenRuns]) {
      if (!known || known === "mnist") continue;
      const trainer = await createTrainer({ ...options, data: known }).catch(() => undefined);
      if (trainer) return [trainer, known];
    }
    throw error;
  }
}

/** Shows the request as on its way, in place of any other. */
function beginWaiting(request: RunRequest, progress?: PendingRun["progress"]) {
  pending.value?.cancel();
  const controller = new AbortController();
  const cancel = () => {
    controller.abort();
    pending.value = undefined;
  };
  pending.value = { request, progress, cancel };
  return { signal: controller.signal, cancel };
}

/** Progress and failure show in the tab. A newer request cancels this one. */
export async function launch(request: RunRequest): Promise<void> {
  const { signal, cancel } = beginWaiting(request);
  const onProgress: TrainerOptions["onProgress"] = (progress) => {
    if (!signal.aborted) pending.value = { request, progress, cancel };
  };
  let trainer: Trainer | undefined;
  try {
    const current = await withLastSave(request);
    const { options } = current;
    const [made, data] = await createWithKnownData({ backend: wantedBackend.value, ...options, onProgress, signal });
    trainer = made;
    signal.throwIfAborted();
    const run = await adopt(made, { ...current, options: { ...options, data } });
    const goal = (current.carriesOn && current.entry?.run?.goal) || 0;
    batch(() => {
      if (!signal.aborted) pending.value = undefined;
      addRun(run, request.replaces);
      request.onReady?.(run);
      if (goal > made.status.step) run.start(goal);
    });
  } catch (error) {
    void trainer?.dispose();
    if (!signal.aborted) pending.value = { request, failure: toFailure(error), cancel };
  }
}

/** A preset has its own settings and length for MNIST and for tables. Other images get the defaults. */
function planFor(preset: Preset, summary: DataSummary | undefined) {
  if (!summary) return presetPlan(preset);
  const plan = presetPlan(preset, summary.sizes.train);
  // Plain SGD's rate is tuned to MNIST, and may diverge on anything else.
  return summary.shape.length < 3 && plan.settings.optimizer?.name !== "sgd" ? plan : undefined;
}

/** `summary` is that of the user's own data. */
export function launchPreset(
  preset: Preset,
  { summary, ...options }: Pick<TrainerOptions, "data" | "seed"> & { summary?: DataSummary },
  onReady: (run: Run) => void,
  name: string = preset,
): Promise<void> {
  const plan = planFor(preset, summary);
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

/** That of a new run which starts from a file, or from a library entry. */
export function identityFor({ name, format }: Checkpoint, entry?: LibraryEntry): RunIdentity {
  if (entry) return newIdentity(entry.name, { name: entry.name, entry: entry.id, step: entry.run?.step });
  return newIdentity(name || "run", { name: `${name} (${formatName(format)})` });
}

const MNIST_PIXELS = 28 * 28;

/** A model for MNIST's images is tried on them, and so are bare weights, whose model only data can tell. */
function needsAsking({ model, refusal, obstacles, outputs }: ModelSummary): boolean {
  if (refusal || obstacles.length > 0 || outputs.length > 1) return true;
  return model !== undefined && model.input?.reduce((values, length) => values * length, 1) !== MNIST_PIXELS;
}

/** Reads what another framework's checkpoint says of its model, before the engine is fetched. */
export async function importModel(from: Checkpoint, request: RunRequest, data?: DataFiles): Promise<void> {
  const { signal, cancel } = beginWaiting(request, { stage: "description" });
  importing.value = undefined;
  try {
    const description = await describeModel(from);
    if (signal.aborted) return;
    if (!data && !needsAsking(description)) return launch(request);
    batch(() => {
      pending.value = undefined;
      importing.value = { request, description, data };
    });
  } catch (error) {
    if (!signal.aborted) pending.value = { request, failure: toFailure(error), cancel };
  }
}

export const isSavedRun = ({ metadata }: Checkpoint): boolean => "weightroom.run" in metadata;

/** Starts from another checkpoint, on data that has been chosen already. */
export function trainOn(from: Checkpoint, data: DataFiles): Promise<void> {
  const request = { identity: identityFor(from), options: { from } };
  if (isSavedRun(from)) return launch({ ...request, options: { from, data, allowNewData: true }, isChange: true });
  return importModel(from, request, data);
}
