// One trainer as the page sees it: its state as signals, and start, pause, resume and stop.
import { batch, computed, signal } from "@preact/signals";
import {
  type Checkpoint,
  type LibraryEntry,
  type RestoreOptions,
  type RestoreReport,
  type RunIdentity,
  type Settings,
  type Trainer,
  type TrainerEvent,
  type TrainerOptions,
  toFailure,
} from "../../../api";
import { formatCount, plural } from "../../kit";
import { learningNames } from "../layers/rows";

export interface Length {
  amount: number;
  unit: "epochs" | "steps";
}

/** Something that the user must hear of. There is at most one of each kind. */
export interface Incident {
  kind: "diverged" | "exploded" | "save-failed" | "recovered" | "early" | "failed";
  message: string;
}

/** While one of these stands, automatic saves are not being written. */
const UNSAVED: Incident["kind"][] = ["save-failed", "exploded"];

type Pace = Extract<TrainerEvent, { type: "progress" }>;

/** The other framework's checkpoint that a model came from, and how it was read. Only the tab that opened it has it. */
export interface ImportSource {
  from: Checkpoint;
  choices: Pick<TrainerOptions, "output" | "standIns" | "loss" | "newHead" | "model" | "convention">;
}

let lastKey = 0;

export class Run {
  readonly key = ++lastKey;
  readonly identity;
  readonly backend;
  readonly model;
  /** Follows training. Whatever need not, reads `setup`. */
  readonly status;
  /** The status as of the last change, start or stop. */
  readonly setup;
  readonly length = signal<Length>({ amount: 5, unit: "epochs" });
  readonly isTraining = signal(false);
  /** The steps that training goes from and to. It outlasts a pause. */
  readonly leg = signal<{ from: number; goal: number } | undefined>(undefined);
  readonly pace = signal<Pace | undefined>(undefined);
  readonly incidents = signal<Incident[]>([]);
  readonly autosaves = signal(false);
  /** Tells the model from what it was before any edit or training. It stands still while training goes on. */
  readonly version = computed(() => `${this.setup.value.revision}:${this.setup.value.step}`);
  /** Whether any values came from a checkpoint. */
  readonly wasLoaded = signal(false);
  /** The step at which the frozen layers were last chosen. */
  frozenAt: number;
  /** A version that needs no save of this run: the library entry that holds it, or none if it is in a file or new. */
  spare: { version: string; entry?: string | undefined } | undefined;

  /** Whether any variable holds more than its first, random values. */
  readonly hasLearned = computed(() => this.setup.value.step > 0 || this.wasLoaded.value);

  /** The names of the layers that have variables to train, and of those among them that are frozen. */
  readonly layerNames = computed(() => {
    const { layers } = this.model.value;
    const { outline, layers: infos } = this.setup.value;
    const frozen = new Set(layers.filter((_, at) => infos[at]?.frozen).map(({ name }) => name));
    const learning = learningNames(layers, outline);
    return { learning, frozen: learning.filter((name) => frozen.has(name)) };
  });

  /** Whether the model is still the one that the import's report speaks of. */
  readonly isAsImported = computed(() => {
    const { step, revision } = this.trainer.importRecord ?? {};
    return !this.isTraining.value && this.version.value === `${revision}:${step}`;
  });

  /** As text, so that a progress report which changes nothing redraws nothing. */
  readonly #untrained = computed(() => JSON.stringify(this.status.value.untrainedLayers));
  /** The layers that an edit has initialised and that have not trained since. */
  readonly newLayers = computed((): string[] => JSON.parse(this.#untrained.value));

  /** The step of the last dev check. */
  readonly devStep = computed(() => this.status.value.history.dev.at(-1)?.step);

  readonly fraction = computed(() => {
    const leg = this.leg.value;
    return leg && (this.status.value.step - leg.from) / (leg.goal - leg.from);
  });

  #training: Promise<void> | undefined;
  #refusedAt = 0;

  readonly #unsubscribe: () => void;

  constructor(
    readonly trainer: Trainer,
    identity: RunIdentity,
    readonly data: TrainerOptions["data"],
    readonly source?: ImportSource,
  ) {
    this.identity = signal(identity);
    this.backend = signal({ backend: trainer.backend, reason: trainer.backendReason });
    this.model = signal(trainer.model);
    this.status = signal(trainer.status);
    this.setup = signal(trainer.status);
    this.frozenAt = trainer.status.step;
    this.#unsubscribe = trainer.subscribe((event) => this.#hear(event));
  }

  get isBeingSaved(): boolean {
    return this.autosaves.value && !this.incidents.value.some(({ kind }) => UNSAVED.includes(kind));
  }

  /** Whether `entry` holds the model exactly as it is now. */
  isHeldBy({ id, run }: LibraryEntry): boolean {
    const { step, revision } = this.trainer.status;
    if (id === this.spare?.entry && this.spare.version === `${revision}:${step}`) return true;
    return run?.id === this.identity.value.id && run.step === step && run.revision === revision;
  }

  /** Whether closing the run or the page would lose more than a few seconds of training, with this in the library. */
  isAtRisk(entries: LibraryEntry[]): boolean {
    if (this.isTraining.value) return !this.isBeingSaved;
    if (this.spare?.version === this.version.value && !this.spare.entry) return false;
    return !entries.some((entry) => this.isHeldBy(entry));
  }

  /** Whether its scores are errors and R². A loss for numbers can also train a model of classes, which has an accuracy. */
  get isRegression(): boolean {
    return this.setup.value.outputs === "numbers" && this.trainer.data.task !== "classes";
  }

  /** How many steps the length in the form comes to. */
  get plannedSteps(): number {
    const { amount, unit } = this.length.value;
    return unit === "steps" ? amount : amount * this.setup.value.stepsPerEpoch;
  }

  start(goal = this.trainer.status.step + this.plannedSteps): void {
    if (this.isTraining.value || !this.trainer.status.hasData) return;
    this.leg.value = { from: this.trainer.status.step, goal };
    this.resume();
  }

  resume(): void {
    const leg = this.leg.value;
    if (leg && !this.isTraining.value) this.#training = this.#train(leg.goal);
  }

  /** Resumes if paused, and otherwise starts. */
  goOn(): void {
    if (this.leg.value) this.resume();
    else this.start();
  }

  async pause(): Promise<void> {
    // A trainer that cannot pause has failed, which its `train` reports.
    if (this.isTraining.value) await this.trainer.pause().catch(() => {});
    await this.#training;
  }

  async stop(): Promise<void> {
    await this.pause();
    this.leg.value = undefined;
  }

  async configure(settings: Partial<Settings>): Promise<void> {
    await this.trainer.configure(settings);
    this.#refresh();
  }

  /** Training goes on afterwards, if it was going. */
  async freeze(layers: string[]): Promise<void> {
    const wasTraining = this.isTraining.value;
    await this.pause();
    await this.trainer.freeze(layers);
    this.frozenAt = this.trainer.status.step;
    this.#refresh();
    if (wasTraining) this.resume();
  }

  /** Freezes or unfreezes some layers, and leaves the others as they are. */
  setFrozen(layers: string[], isFrozen: boolean): Promise<void> {
    const others = this.layerNames.value.frozen.filter((name) => !layers.includes(name));
    return this.freeze(isFrozen ? [...others, ...layers] : others);
  }

  /** Stops training for something that changes the variables. */
  async edit<Result>(change: (trainer: Trainer) => Promise<Result>): Promise<Result> {
    await this.stop();
    const result = await change(this.trainer);
    this.frozenAt = this.trainer.status.step;
    this.#refresh();
    return result;
  }

  restore(source: Checkpoint, options: RestoreOptions): Promise<RestoreReport> {
    return this.edit(async (trainer) => {
      const report = await trainer.restore(source, options);
      this.wasLoaded.value = true;
      return report;
    });
  }

  async setAutosave(isOn: boolean): Promise<void> {
    await this.trainer.setAutosave(isOn ? { run: this.identity.value } : undefined);
    // Another tab may have trained the run on meanwhile, which makes this a branch of it.
    this.identity.value = this.trainer.autosave?.run ?? this.identity.value;
    this.autosaves.value = isOn;
    this.dismiss("save-failed");
  }

  dismiss(...kinds: Incident["kind"][]): void {
    const others = this.incidents.value.filter(({ kind }) => !kinds.includes(kind));
    if (others.length < this.incidents.value.length) this.incidents.value = others;
  }

  async dispose(): Promise<void> {
    await this.stop();
    this.#unsubscribe();
    await this.trainer.dispose();
  }

  async #train(goal: number): Promise<void> {
    batch(() => {
      this.isTraining.value = true;
      this.dismiss("diverged", "early", "failed");
    });
    let isOver = true;
    try {
      // Not awaited, so that a pause finds the training that it is to end. The trainer keeps the order.
      const before = this.#isWorthScoringFirst() && this.#markDev();
      const [{ stopped, step }] = await Promise.all([
        this.trainer.train({ steps: goal - this.trainer.status.step }),
        before,
      ]);
      isOver = stopped !== "paused" || step >= goal;
      if (isOver) await this.#markDev();
      if (stopped === "early") this.#report("early", this.#whyStoppedEarly());
    } catch (error) {
      const { code, message } = toFailure(error);
      isOver = false;
      if (code === "diverged") this.dismiss("exploded");
      this.#report(code === "diverged" ? "diverged" : "failed", message);
    }
    batch(() => {
      this.#refresh();
      this.isTraining.value = false;
      if (isOver) this.leg.value = undefined;
    });
  }

  /** A new head on a frozen base scores at chance, and finding that out would hold up its first step. */
  #isWorthScoringFirst(): boolean {
    const { history, cachesFeatures, untrainedLayers } = this.trainer.status;
    return this.hasLearned.value && history.dev.length === 0 && !(cachesFeatures && untrainedLayers.length > 0);
  }

  /** Gives the dev curve a point at this step, so that it reaches both ends of the training. */
  async #markDev(): Promise<void> {
    const { score, settings } = this.trainer.status;
    if (settings.devEvery > 0 && !score) await this.trainer.recordDev();
  }

  #whyStoppedEarly(): string {
    const { step, best, settings } = this.trainer.status;
    const since = best ? ` since step ${formatCount(best.step)}` : "";
    const evaluations = plural(settings.patience, "evaluation");
    return `Stopped early at step ${formatCount(step)}: the dev loss has not improved in ${evaluations}${since}.`;
  }

  #report(kind: Incident["kind"], message: string): void {
    this.incidents.value = [...this.incidents.value.filter((other) => other.kind !== kind), { kind, message }];
  }

  #refresh(): void {
    const { trainer } = this;
    batch(() => {
      this.backend.value = { backend: trainer.backend, reason: trainer.backendReason };
      this.model.value = trainer.model;
      this.status.value = this.setup.value = { ...trainer.status };
    });
  }

  #hear(event: TrainerEvent): void {
    if (event.type === "saved") {
      this.dismiss("save-failed");
      // A save of an earlier step may be acknowledged after a later one was refused.
      if ((event.entry.run?.step ?? 0) > this.#refusedAt) this.dismiss("exploded");
    } else if (event.type === "save-failed") {
      this.#refusedAt = this.trainer.status.step;
      this.#report(event.error.code === "diverged" ? "exploded" : "save-failed", event.error.message);
    } else if (event.type === "recovered") {
      this.#report("recovered", event.message);
      this.#refresh();
    } else if (this.isTraining.value) {
      batch(() => {
        this.pace.value = event;
        this.status.value = { ...this.trainer.status };
      });
    }
  }
}
