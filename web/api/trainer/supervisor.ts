// Keeps a run alive. When its worker dies, another starts from the last snapshot and repeats the steps since, which
// gives the same bits on the same backend.
import { open } from "../checkpoint";
import type { Checkpoint } from "../checkpoint/types";
import { discarded } from "../checkpoint/worker/garbage";
import { toError, WeightroomError } from "../errors";
import { type BackendChoice, chooseBackend, fasterBackend, webgpuUnavailable } from "./backend";
import { Connection, CRASHED, type Work } from "./connection";
import type { DataSummary } from "./data-types";
import type { ImportReport, LayerKindInfo, Model, RunStructure } from "./generated";
import type { Notice, Snapshot, StartRequest } from "./protocol";
import { readSource, release } from "./source";
import type { Backend, ImportRecord, LoadProgress, RunStatus, TrainerEvent } from "./types";

/** Crashes in a row, with no new step between them, after which a call gives up. */
const MAX_CRASHES = 3;

export type Request = Omit<StartRequest, "backend">;

export async function openFile(bytes: BlobPart, name: string): Promise<Checkpoint> {
  const { checkpoints, problems } = await open([new File([bytes], `${name}.safetensors`)]);
  if (checkpoints[0]) return checkpoints[0];
  throw new WeightroomError(problems[0]?.code ?? "internal", problems[0]?.message ?? "The checkpoint did not open.");
}

function noData({ input = [] }: Model): DataSummary {
  return {
    name: "No data",
    source: "arrays",
    shape: input,
    previewShape: input,
    task: "classes",
    targetShape: [],
    sizes: { train: 0, dev: 0, test: 0 },
    given: { dev: false, test: false },
    scaling: "none",
    label: "",
    classes: [],
    labels: [],
    columns: [],
    features: [],
    targets: [],
    preview: [],
    skipped: [],
    notes: [],
  };
}

export class Supervisor {
  // `start` sets these before it resolves.
  choice!: BackendChoice;
  model!: Model;
  status!: RunStatus;
  data!: DataSummary;
  layerKinds!: LayerKindInfo[];
  imported: ImportReport | undefined;
  importRecord: ImportRecord | undefined;
  #structure!: RunStructure;
  #snapshot!: Snapshot;
  #connection!: Connection;
  /** The GPU's worker, while it is timed against the CPU's. */
  #rival: Connection | undefined;

  readonly listeners = new Set<(event: TrainerEvent) => void>();
  readonly request: Request;
  #recovery: Promise<void> | undefined;
  #gpuLosses = 0;
  #ended: Error | undefined;

  constructor(request: Request) {
    this.request = { ...request, source: undefined };
  }

  async start(
    wanted: "auto" | Backend,
    request: Request,
    onProgress?: (progress: LoadProgress) => void,
  ): Promise<void> {
    const choice = await chooseBackend(wanted);
    const isContest = wanted === "auto" && choice.backend === "webgpu";
    const first: BackendChoice = isContest ? { ...choice, backend: "cpu" } : choice;
    const started = await this.#launch(first, false, request, onProgress);
    if (isContest) await this.#keepTheFaster(onProgress);
    this.data = started.data ?? noData(this.model);
    this.layerKinds = started.layerKinds;
    this.importRecord = started.importRecord;
    this.imported = request.source?.metadata["weightroom.model"] ? undefined : started.importRecord?.report;
    if (request.source) release(request.source);
  }

  /** Runs `work`, again in a new worker if need be. */
  async call<T>(work: Work<T>): Promise<T> {
    let [crashes, crashedAt] = [0, -1];
    for (;;) {
      let connection: Connection | undefined;
      try {
        await this.#recovery;
        connection = this.#connection;
        return await connection.run(work);
      } catch (thrown) {
        const error = toError(this.#ended ?? thrown);
        if (error.code !== CRASHED) throw error;
        crashes = this.status.step > crashedAt ? 1 : crashes + 1;
        crashedAt = Math.max(crashedAt, this.status.step);
        if (crashes > MAX_CRASHES) throw this.#giveUp(error);
        if (connection === this.#connection) this.#recovery ??= this.#recover(error);
      }
    }
  }

  end(reason: Error): void {
    this.#ended = reason;
    this.#connection?.end(reason);
    this.#rival?.end(reason);
  }

  async #launch(
    choice: BackendChoice,
    mayFallBack: boolean,
    request: Request,
    onProgress?: (progress: LoadProgress) => void,
  ) {
    const attempt = async (chosen: BackendChoice) => {
      if (this.#ended) throw this.#ended;
      const connection = new Connection((notice) => this.#receive(notice, onProgress));
      [this.choice, this.#connection] = [chosen, connection];
      return connection
        .run((host) => host.start({ ...request, backend: chosen.backend }))
        .catch((error: Error) => {
          connection.end(new WeightroomError(CRASHED, error.message));
          throw error;
        });
    };
    return attempt(choice).catch((thrown: unknown) => {
      const { code, message } = toError(thrown);
      if (choice.backend === "cpu" || (code !== CRASHED && code !== "webgpu-unavailable")) throw thrown;
      if (!mayFallBack) throw webgpuUnavailable(message);
      return attempt({ backend: "cpu", reason: `WebGPU could not be used. ${message}` });
    });
  }

  /** The run is on the CPU. It moves to the GPU if a step is faster there. */
  async #keepTheFaster(onProgress?: (progress: LoadProgress) => void): Promise<void> {
    const onCpu = await this.#connection.run((host) => host.millisecondsPerStep());
    try {
      this.choice = await fasterBackend(onCpu, async () => {
        const request = await this.#requestToGoOn();
        if (this.#ended) throw this.#ended;
        this.#rival = new Connection((notice) => this.#receive(notice, onProgress));
        await this.#rival.run((host) => host.start({ ...request, backend: "webgpu" }));
        return this.#rival.run((host) => host.millisecondsPerStep());
      });
    } catch (thrown) {
      if (this.#ended) throw this.#ended;
      this.choice = { backend: "cpu", reason: `WebGPU could not be used. ${toError(thrown).message}` };
    }
    let loser = this.#rival;
    if (this.#rival && this.choice.backend === "webgpu") {
      loser = this.#connection;
      this.#connection = this.#rival;
    }
    loser?.end(new WeightroomError("cancelled", "The other backend was faster."));
    this.#rival = undefined;
  }

  /** For a new worker, from the last snapshot. */
  async #requestToGoOn(): Promise<Request> {
    return { ...this.request, options: {}, source: await readSource(await openFile(this.#snapshot.file, "snapshot")) };
  }

  async #recover(cause: Error): Promise<void> {
    const { step } = this.#snapshot;
    const reached = this.status.step;
    const lost = this.choice;
    try {
      const request = await this.#requestToGoOn();
      await this.#launch(await this.#backendAfterCrash(), true, request);
      if (reached > step) await this.#connection.run((host) => host.catchUp(reached));
      const { backend } = this.choice;
      const what = lost.backend === "webgpu" ? `The GPU was lost. ${cause.message}` : cause.message;
      const message = `${what} Training went on from step ${step} in a new worker, on ${backend === "cpu" ? "the CPU" : "WebGPU"}.`;
      this.#emit({ type: "recovered", message, step, backend });
    } catch (error) {
      // The next attempt must still reach the step that the caller was told of.
      this.status = { ...this.status, step: reached };
      this.#connection.end(new WeightroomError(CRASHED, toError(error).message));
      throw error;
    } finally {
      this.#recovery = undefined;
    }
  }

  /** A GPU gets a second chance, since a driver update or waking from sleep also loses it. */
  async #backendAfterCrash(): Promise<BackendChoice> {
    if (this.choice.backend === "cpu") return this.choice;
    if (++this.#gpuLosses > 1) return { backend: "cpu", reason: "The GPU was lost twice." };
    return chooseBackend("webgpu").catch(() => ({ backend: "cpu", reason: "The GPU was lost and did not come back." }));
  }

  #giveUp(cause: Error): WeightroomError {
    const { step } = this.#snapshot;
    this.status = { ...this.status, step };
    return new WeightroomError(
      CRASHED,
      `${cause.message} It did so ${MAX_CRASHES + 1} times, and the run is back at step ${step}. If memory ran out, use a smaller batch or model.`,
    );
  }

  #receive(notice: Notice, onProgress?: (progress: LoadProgress) => void): void {
    if (notice.notice === "loading") onProgress?.(notice.progress);
    else if (notice.notice === "structure") {
      this.model = notice.model;
      this.#structure = notice.structure;
    } else if (notice.notice === "progress") this.status = { ...this.#structure, ...notice.progress };
    else if (notice.notice === "snapshot") {
      this.#snapshot = notice;
      discarded(notice.file.size);
    } else if (notice.notice === "event") this.#emit(notice.event);
  }

  #emit(event: TrainerEvent): void {
    for (const listener of this.listeners) {
      try {
        listener(event);
      } catch (error) {
        reportError(error);
      }
    }
  }
}
