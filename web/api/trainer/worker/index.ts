// The trainer's worker: one engine, one data set, one run.
import { expose } from "comlink";
import { toFailure } from "../../errors";
import type { ReadData } from "../data-files";
import type { DataSummary } from "../data-types";
import type { ImportReport } from "../import-types";
import type { Layer, Settings } from "../model";
import { presetPlan } from "../plans";
import type { StartRequest } from "../protocol";
import type { Source } from "../source";
import type { Analysis, Autosave, LayerPlan, RestoreOptions, RestoreReport, Trainer } from "../types";
import { type Engine, loadEngine, loadMnist } from "./load";
import { notify } from "./notify";
import { Runner } from "./runner";

let engine: Engine;
let runner: Runner;

async function loadData({ data, source }: StartRequest) {
  notify({ notice: "loading", progress: { stage: "data" } });
  if (typeof data === "object") return engine.Data.read(data, source?.metadata);
  if (data === undefined) engine.Data.requireNoFiles(source?.metadata);
  return loadMnist(engine);
}

const host = {
  async previewData(files: ReadData): Promise<DataSummary> {
    return (await loadEngine("cpu")).Data.read(files, undefined).summary();
  },

  async start(request: StartRequest): Promise<{ data: DataSummary; imported: ImportReport | undefined }> {
    engine = await loadEngine(request.backend);
    const data = await loadData(request);
    notify({ notice: "loading", progress: { stage: "model" } });
    const isBest = request.options.model === "best" && !request.source;
    const options = { ...(isBest && presetPlan("best", data.summary().sizes.train).settings), ...request.options };
    runner = new Runner(await engine.Session.create(data, options, request.source), request.autosave);
    return runner.change((session) => ({ data: session.data, imported: session.imported }));
  },

  train: (goal: number) => runner.train(goal),
  catchUp: (step: number) => runner.catchUp(step),
  pause: () => runner.pause(),
  recordDev: () => runner.recordDev(),
  setAutosave: (autosave: Autosave | undefined) => runner.setAutosave(autosave),

  configure: (settings: Partial<Settings>) => runner.change((session) => session.configure(settings)),
  freeze: (layers: string[]) => runner.edit((session) => session.freeze(layers)),
  setLayers: (layers: Layer[]) => runner.edit((session) => session.setLayers(layers)),
  restore: (source: Source, options: RestoreOptions): Promise<RestoreReport> =>
    runner[options.dryRun ? "use" : "edit"]((session) => session.restore(source, options)),

  analyse: (split: "dev" | "test"): Promise<Analysis> => runner.use((session) => session.analyse(split)),
  lastDevAnalysis: (): ReturnType<Trainer["lastDevAnalysis"]> => runner.use((session) => session.lastDevAnalysis()),
  predict: (inputs: Float32Array) => runner.use((session) => session.predict(inputs)),
  recognise: (ink: Uint8Array, width: number): ReturnType<Trainer["recognise"]> =>
    runner.use((session) => session.recognise(ink, width)),
  checkFrozen: (): ReturnType<Trainer["checkFrozen"]> => runner.use((session) => session.checkFrozen()),
  planLayers: (layers: Layer[]): Promise<LayerPlan> => runner.use((session) => session.planLayers(layers)),
  variables: (): Promise<{ name: string; shape: number[] }[]> => runner.use((session) => session.variables()),
  file: (): Promise<Uint8Array<ArrayBuffer>> => runner.use(async (session) => (await session.snapshot()).bytes),
  sourceFile: () => runner.use((session) => session.sourceFile() as Promise<Uint8Array<ArrayBuffer>>),
  memory: () => runner.use((session) => ({ wasm: engine.memory.buffer.byteLength, gpu: session.deviceBytes() })),
};

export type Host = typeof host;

/** Comlink would pass on an Error without its code. */
function throwingFailures(method: (...values: never[]) => unknown) {
  return async (...values: never[]) => {
    try {
      return await method(...values);
    } catch (error) {
      throw toFailure(error);
    }
  };
}

expose(Object.fromEntries(Object.entries(host).map(([name, method]) => [name, throwingFailures(method)])));

// A trap inside an async call never settles that call's promise.
self.addEventListener("unhandledrejection", ({ reason }) =>
  notify({ notice: "fatal", message: toFailure(reason).message }),
);

// Nothing else tells the page when the browser ends a worker. Holding a lock also keeps a hidden tab from being frozen.
const lock = `weightroom-worker:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
navigator.locks?.request(lock, () => new Promise(() => notify({ notice: "alive", lock }))).catch(() => {});
