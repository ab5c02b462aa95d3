// The `Trainer` that callers hold.
import type { Place } from "../../library/lineage";
import type { Checkpoint, Variable } from "../checkpoint/types";
import { WeightroomError } from "../errors";
import type { Work } from "./connection";
import { readQuestion } from "./data-files";
import type { Question } from "./data-types";
import type { Layer, Loss, RestoreOptions, Settings } from "./generated";
import { branchIfBehind, checkAutosave, claim, type RunClaim } from "./run-claim";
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

export async function startTrainer(
  request: Request,
  { backend = "auto", reason, onProgress, signal }: StartOptions,
): Promise<Trainer> {
  const { autosave, threads = 1 } = request;
  if (!Number.isSafeInteger(threads) || threads < 1) throw invalid("threads must be a whole number, 1 or more.");
  if (autosave) checkAutosave(autosave);
  const held = autosave && (await claim(autosave.run));
  // Autosaving begins only once it is known whether the trainer is behind its run.
  const withoutAutosave = { ...request, autosave: undefined };
  const supervisor = new Supervisor(withoutAutosave);
  const cancel = () => supervisor.end(cancelled());
  signal?.addEventListener("abort", cancel);
  try {
    if (signal?.aborted) cancel();
    await supervisor.start(backend, withoutAutosave, onProgress);
    if (reason) supervisor.choice.reason = reason;
    const client = new Client(supervisor);
    if (autosave && held) await client.autosaveTo(held, autosave);
    return client;
  } catch (error) {
    await held?.release();
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

class Client implements Trainer {
  readonly #supervisor: Supervisor;
  readonly #turns = new Turns();
  /** The `train` calls that have not ended, each with what pauses it. */
  readonly #trainings = new Map<AbortController, Promise<unknown>>();
  #claim: RunClaim | undefined;
  /** Where the trainer started, or last autosaved. Any automatic save after that is another trainer's. */
  #lastShared: Place;
  #loss = Number.NaN;
  #disposal: Promise<void> | undefined;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
    this.#lastShared = supervisor.status;
    this.subscribe((event) => {
      if (event.type === "saved") this.#lastShared = event.entry.run ?? this.#lastShared;
    });
  }

  get autosave() {
    return this.#supervisor.request.autosave;
  }

  get importRecord() {
    return this.#supervisor.importRecord;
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
    return this.#alongside((host) => host.configure(settings, this.#trainings.size > 0));
  }

  setAutosave(autosave: Autosave | undefined) {
    return this.#turns.alongside(async () => {
      const held = this.#claim;
      if (!autosave) return this.#switchTo(undefined, undefined);
      checkAutosave(autosave);
      const { run } = autosave;
      if (run.id === held?.run.id) return this.#switchTo({ ...held, run }, autosave);
      if (run.id === held?.askedId) return this.#switchTo(held, autosave);
      return this.autosaveTo(await claim(run), autosave);
    });
  }

  /** Takes over a new claim. */
  async autosaveTo(claimed: RunClaim, autosave: Autosave): Promise<void> {
    const held = await branchIfBehind(claimed, this.#lastShared);
    await this.#switchTo(held, autosave).catch(async (error: unknown) => {
      await held.release();
      throw error;
    });
  }

  async #switchTo(held: RunClaim | undefined, options: Autosave | undefined): Promise<void> {
    const autosave = held && { ...options, run: held.run };
    await this.#supervisor.call((host) => host.setAutosave(autosave));
    this.#supervisor.request.autosave = autosave;
    const before = this.#claim;
    this.#claim = held;
    if (before?.run.id !== held?.run.id) await before?.release();
  }

  saveNow() {
    return this.#alongside((host) => host.saveNow(this.#trainings.size > 0));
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
    return startTrainer({ data: request.data, threads: request.threads, options: {}, source, autosave }, choice);
  }

  memory() {
    return this.#alongside((host) => host.memory());
  }

  dispose(): Promise<void> {
    void this.pause();
    this.#disposal ??= this.#turns.alone(async () => {
      this.#supervisor.end(new WeightroomError("disposed", "This trainer has been disposed of. Create another."));
      await this.#claim?.release();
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
