// The `Trainer` that callers hold.
import { claimRun } from "../../library/run-lock";
import type { Checkpoint, Variable } from "../checkpoint/types";
import { WeightroomError } from "../errors";
import type { Work } from "./connection";
import { readQuestion } from "./data-files";
import type { Question } from "./data-types";
import type { Layer, Loss, RestoreOptions, Settings } from "./generated";
import { readSource, valueCount } from "./source";
import { openFile, type Request, Supervisor } from "./supervisor";
import { Turns } from "./turns";
import type { Autosave, Trainer, TrainerEvent, TrainerOptions, TrainResult } from "./types";

type Amount = Parameters<Trainer["train"]>[0];
/** A copy has its original's `reason` for the backend. */
type StartOptions = Pick<TrainerOptions, "backend" | "onProgress" | "signal"> & { reason?: string };

const NO_DATA = "This model has no data to train on. Create a trainer from its checkpoint, with data.";

function invalid(message: string): WeightroomError {
  return new WeightroomError("invalid-argument", message);
}

export function cancelled(): WeightroomError {
  return new WeightroomError("cancelled", "Starting the trainer was cancelled.");
}

function stepsIn(amount: Amount, stepsPerEpoch: number): number {
  const { steps, epochs } = { ...amount } as { steps?: number; epochs?: number };
  const total = steps ?? (typeof epochs === "number" ? Math.round(epochs * stepsPerEpoch) : Number.NaN);
  if (Number.isSafeInteger(total) && total >= 0 && (steps === undefined || epochs === undefined)) return total;
  throw invalid("Say how long to train, as { steps } with a whole number or as { epochs }, 0 or more.");
}

function checkAutosave(autosave: Autosave): void {
  const { run, keep = 1, everySeconds = 0 } = autosave;
  if (typeof run?.id !== "string" || typeof run.name !== "string" || !(keep >= 1) || !(everySeconds >= 0)) {
    throw invalid("autosave needs a run with an id and a name, keep of 1 or more, and everySeconds of 0 or more.");
  }
}

async function claim(autosave: Autosave | undefined): Promise<() => Promise<void>> {
  if (!autosave) return async () => {};
  checkAutosave(autosave);
  const { run } = autosave;
  const release = await claimRun(run.id);
  if (release) return release;
  throw new WeightroomError(
    "run-busy",
    `"${run.name}" is open in another tab or trainer. Close it there, or train a copy.`,
  );
}

export async function startTrainer(
  request: Request,
  { backend = "auto", reason, onProgress, signal }: StartOptions,
): Promise<Trainer> {
  const release = await claim(request.autosave);
  const supervisor = new Supervisor(request);
  const cancel = () => supervisor.end(cancelled());
  signal?.addEventListener("abort", cancel);
  try {
    if (signal?.aborted) cancel();
    await supervisor.start(backend, request, onProgress);
    if (reason) supervisor.choice.reason = reason;
    return new Client(supervisor, release);
  } catch (error) {
    await release();
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

class Client implements Trainer {
  readonly #supervisor: Supervisor;
  #release: () => Promise<void>;
  readonly #turns = new Turns();
  /** The `train` calls that have not ended, each with what pauses it. */
  readonly #trainings = new Map<AbortController, Promise<unknown>>();
  #loss = Number.NaN;
  #disposal: Promise<void> | undefined;

  constructor(supervisor: Supervisor, release: () => Promise<void>) {
    this.#supervisor = supervisor;
    this.#release = release;
  }

  get backend() {
    return this.#supervisor.choice.backend;
  }

  get backendReason() {
    return this.#supervisor.choice.reason;
  }

  get model() {
    return this.#supervisor.model;
  }

  get status() {
    return this.#supervisor.status;
  }

  get data() {
    return this.#supervisor.data;
  }

  get layerKinds() {
    return this.#supervisor.layerKinds;
  }

  get imported() {
    return this.#supervisor.imported;
  }

  train(amount: Amount): Promise<TrainResult> {
    const pauser = new AbortController();
    const training = this.#turns.train(async () => {
      if (!this.status.hasData) throw new WeightroomError("data-required", NO_DATA);
      const goal = this.status.step + stepsIn(amount, this.status.stepsPerEpoch);
      const result = await this.#supervisor.call<TrainResult>(async (host) => {
        if (pauser.signal.aborted) return { step: this.status.step, loss: this.#loss, stopped: "paused" };
        pauser.signal.onabort = () => void host.pause();
        return host.train(goal);
      });
      this.#loss = Number.isNaN(result.loss) ? this.#loss : result.loss;
      return { ...result, loss: this.#loss };
    });
    const forget = () => this.#trainings.delete(pauser);
    this.#trainings.set(pauser, training.then(forget, forget));
    return training;
  }

  async pause(): Promise<void> {
    for (const pauser of this.#trainings.keys()) pauser.abort();
    await Promise.all(this.#trainings.values());
  }

  configure(settings: Partial<Settings>) {
    return this.#alongside((host) => host.configure(settings));
  }

  setAutosave(autosave: Autosave | undefined) {
    return this.#turns.alongside(async () => {
      const { request } = this.#supervisor;
      if (autosave) checkAutosave(autosave);
      const release = autosave?.run.id === request.autosave?.run.id ? undefined : await claim(autosave);
      await this.#supervisor
        .call((host) => host.setAutosave(autosave))
        .catch(async (error: unknown) => {
          await release?.();
          throw error;
        });
      request.autosave = autosave;
      if (!release) return;
      await this.#release();
      this.#release = release;
    });
  }

  subscribe(listener: (event: TrainerEvent) => void): () => void {
    this.#supervisor.listeners.add(listener);
    return () => void this.#supervisor.listeners.delete(listener);
  }

  async evaluate(split: "dev" | "test") {
    const {
      confusion: _confusion,
      mistakes: _mistakes,
      labels: _labels,
      regression: _regression,
      ...score
    } = await this.analyse(split);
    return score;
  }

  recordDev() {
    return this.#alongside((host) => host.recordDev());
  }

  analyse(split: "dev" | "test") {
    return this.#alongside((host) => host.analyse(split));
  }

  lastDevAnalysis() {
    return this.#alongside((host) => host.lastDevAnalysis());
  }

  async predict(inputs: Float32Array) {
    if (!(inputs?.length >= 0) || typeof inputs === "string") throw invalid("Give the inputs as one Float32Array.");
    // A copy, since the caller may reuse the array, and a view would send its whole buffer.
    const copy = Float32Array.from(inputs);
    return this.#alongside((host) => host.predict(copy));
  }

  async glimpse(count: number) {
    if (!Number.isInteger(count) || count < 0) throw invalid("Say how many examples to show, as a whole number.");
    return this.#alongside((host) => host.glimpse(count));
  }

  inputForm() {
    return this.#alongside((host) => host.inputForm());
  }

  answer(question: Question) {
    return this.#turns.alongside(async () => {
      const read = await readQuestion(question);
      return this.#supervisor.call((host) => host.answer(read));
    });
  }

  async recognise(ink: Uint8Array, width: number) {
    if (!ArrayBuffer.isView(ink) || !Number.isInteger(width))
      throw invalid("Give the ink as bytes, and a whole width.");
    return this.#alongside((host) => host.recognise(ink, width));
  }

  async checkpoint() {
    return openFile(
      await this.#alongside((host) => host.file()),
      this.#supervisor.request.autosave?.run.name ?? "model",
    );
  }

  async sourceCheckpoint() {
    return openFile(await this.#alongside((host) => host.sourceFile()), "model");
  }

  restore(source: Checkpoint, options: RestoreOptions = {}) {
    const restore = async () => {
      const specs = await this.#supervisor.call((host) => host.variables());
      const sizes = new Map(specs.map(({ name, shape }) => [name, valueCount(shape)]));
      // An imported model also takes variables under the names of its source, which only the worker knows.
      const otherwise = this.status.importedFrom ? Number.POSITIVE_INFINITY : -1;
      const isWanted = ({ name, owner, shape }: Variable) =>
        valueCount(shape) <= (sizes.get(name) ?? sizes.get(owner ?? "") ?? otherwise);
      const read = await readSource(source, isWanted);
      return this.#supervisor.call((host) => host.restore(read, options));
    };
    return options.dryRun ? this.#turns.alongside(restore) : this.#turns.alone(restore);
  }

  freeze(layers: string[]) {
    return this.#alone((host) => host.freeze(layers));
  }

  checkFrozen() {
    return this.#alongside((host) => host.checkFrozen());
  }

  insertLayer(index: number, layer: Layer) {
    return this.#turns.alone(async () => {
      const { layers } = this.model;
      if (!Number.isInteger(index) || index < 0 || index > layers.length) {
        throw invalid(`A layer can go at positions 0 to ${layers.length}, not at ${index}.`);
      }
      await this.#supervisor.call((host) => host.setLayers(layers.toSpliced(index, 0, layer)));
    });
  }

  planLayers(layers: Layer[]) {
    return this.#alongside((host) => host.planLayers(layers));
  }

  setLayers(layers: Layer[]) {
    return this.#alone((host) => host.setLayers(layers));
  }

  replaceHead() {
    return this.#alone((host) => host.replaceHead());
  }

  setLoss(loss: Loss) {
    return this.#alone((host) => host.setLoss(loss));
  }

  async clone({ autosave }: { autosave?: Autosave } = {}) {
    const source = await readSource(await this.checkpoint());
    const { request, choice } = this.#supervisor;
    return startTrainer({ data: request.data, options: {}, source, autosave }, choice);
  }

  memory() {
    return this.#alongside((host) => host.memory());
  }

  dispose(): Promise<void> {
    void this.pause();
    this.#disposal ??= this.#turns.alone(() => {
      this.#supervisor.end(new WeightroomError("disposed", "This trainer has been disposed of. Create another."));
      return this.#release();
    });
    return this.#disposal;
  }

  #alongside<T>(work: Work<T>): Promise<T> {
    return this.#turns.alongside(() => this.#supervisor.call(work));
  }

  #alone<T>(work: Work<T>): Promise<T> {
    return this.#turns.alone(() => this.#supervisor.call(work));
  }
}
