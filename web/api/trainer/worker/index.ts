// The trainer's worker: one engine, one data set, one run.
import { expose } from "comlink";
import { toFailure } from "../../errors";
import { Crew } from "../crew";
import { member } from "../crew/member";
import { answer } from "../data-answers";
import type { ReadData, ReadQuestion } from "../data-files";
import { loadData } from "../data-load";
import type { OnnxExport } from "../exports";
import type {
  Analysis,
  DataSummary,
  Drawing,
  Expected,
  FrozenCheck,
  Glimpse,
  InputForm,
  KernelMeasurement,
  Layer,
  LayerKindInfo,
  LayerPlan,
  Loss,
  ModelSummary,
  RestoreOptions,
  RestoreReport,
  Settings,
} from "../generated";
import { presetPlan } from "../plans";
import type { StartRequest } from "../protocol";
import { listingOf, release, type Source } from "../source";
import type { Autosave, ImportRecord, Trainer } from "../types";
import { type Engine, loadEngine, loadInspector, loadKernelMeasurer, loadMnist, type Session } from "./load";
import { notify } from "./notify";
import { Runner } from "./runner";

let engine: Engine;
let runner: Runner;

interface Started {
  data: DataSummary | undefined;
  importRecord: ImportRecord | undefined;
  layerKinds: LayerKindInfo[];
}

/** Only another framework's checkpoint needs the inspector, which reads its description. */
async function requestFor(options: StartRequest["options"], source: Source | undefined) {
  if (!source || source.metadata["weightroom.model"]) return new engine.Request(options, source, () => "null");
  const { Reader } = await loadInspector();
  const reader = new Reader(listingOf(source));
  return new engine.Request(options, source, (choices: string) => reader.described(choices));
}

async function dataFor({ data, source, options }: StartRequest, expected: Expected) {
  if (data === null) return undefined;
  notify({ notice: "loading", progress: { stage: "data" } });
  if (typeof data === "object")
    return loadData(engine, data, { metadata: source?.metadata, expected, newHead: options.newHead });
  if (data === undefined) engine.Data.requireNoFiles(source?.metadata);
  return loadMnist(engine);
}

function importRecordOf(session: Session): ImportRecord | undefined {
  const record = session.importRecord();
  return record && { ...record, report: JSON.parse(record.report) };
}

/** While a run trains, its saves may never all be done, so only a run at rest waits for them. */
function changeAndSave(work: (session: Session) => Promise<void>, isTraining: boolean): Promise<void> {
  return isTraining ? runner.change(work, () => "auto") : runner.edit(work);
}

const host = {
  async describe(source: Source, choices: object): Promise<ModelSummary> {
    const { Reader } = await loadInspector();
    return new Reader(source).summary(choices);
  },

  async draw(source: Source): Promise<Drawing> {
    const { Reader } = await loadInspector();
    return new Reader(source).drawing();
  },

  async onnx(source: Source, fileName: string): Promise<OnnxExport> {
    return (await loadInspector()).onnx(source, fileName);
  },

  async pytorchModule(metadata: Source["metadata"]): Promise<string> {
    return (await loadInspector()).pytorchModule(metadata);
  },

  async previewData(files: ReadData, source: Source | undefined, quick: boolean | undefined): Promise<DataSummary> {
    engine = await loadEngine("cpu");
    // The head may yet be replaced, so only the model's input has a say.
    const expected = (await requestFor({ newHead: true }, source)).expected();
    const read = async (metadata?: unknown) =>
      (await loadData(engine, files, { metadata, expected, newHead: true, quick })).summary();
    // A saved run's label and options are the first guess, but other files need not have them.
    return source?.metadata["weightroom.run"] ? read(source.metadata).catch(() => read()) : read();
  },

  async start(start: StartRequest): Promise<Started> {
    engine = await loadEngine(start.backend);
    let request = await requestFor(start.options, start.source);
    // The engine has its own copy now, and a large model should not be held twice.
    if (start.source) release(start.source);
    const data = await dataFor(start, request.expected());
    if (data && start.options.model === "best" && !start.source) {
      const { settings } = presetPlan("best", data.summary().sizes.train);
      request = await requestFor({ ...settings, ...start.options }, undefined);
    }
    notify({ notice: "loading", progress: { stage: "model" } });
    const onProgress = (fraction: number) => notify({ notice: "loading", progress: { stage: "model", fraction } });
    const session = await engine.Session.create(request, data, onProgress);
    session.setCrew(new Crew(engine.module, start.threads));
    runner = new Runner(session, start.autosave);
    return runner.change(() => ({
      data: session.data,
      importRecord: importRecordOf(session),
      layerKinds: engine.Session.layerKinds(),
    }));
  },

  async measureKernels(): Promise<KernelMeasurement[]> {
    const measure = await loadKernelMeasurer();
    return measure((fraction: number) => notify({ notice: "loading", progress: { stage: "model", fraction } }));
  },

  millisecondsPerStep: () => runner.use((session) => session.millisecondsPerStep()),
  train: (goal: number) => runner.train(goal),
  catchUp: (step: number) => runner.catchUp(step),
  pause: () => runner.pause(),
  recordDev: () => runner.recordDev(),
  setAutosave: (autosave: Autosave | undefined) => runner.setAutosave(autosave),

  saveNow: (isTraining: boolean) => changeAndSave(async () => {}, isTraining),
  configure: (settings: Partial<Settings>, isTraining: boolean) =>
    changeAndSave((session) => session.configure(settings), isTraining),
  freeze: (layers: string[]) => runner.edit((session) => session.freeze(layers)),
  setLayers: (layers: Layer[]) => runner.edit((session) => session.setLayers(layers)),
  setLoss: (loss: Loss) => runner.edit((session) => session.setLoss(loss)),
  replaceHead: () => runner.edit((session) => session.replaceHead()),
  restore: (source: Source, options: RestoreOptions): Promise<RestoreReport> =>
    runner[options.dryRun ? "use" : "edit"]((session) => session.restore(source, options)),

  analyse: (split: "dev" | "test"): Promise<Analysis> => runner.use((session) => session.analyse(split)),
  lastDevAnalysis: (): ReturnType<Trainer["lastDevAnalysis"]> => runner.use((session) => session.lastDevAnalysis()),
  predict: (inputs: Float32Array) => runner.use((session) => session.predict(inputs)),
  glimpse: (count: number): Promise<Glimpse> => runner.use((session) => session.glimpse(count)),
  inputForm: (): Promise<InputForm> =>
    runner.use((session) => {
      const encoder = session.encoder();
      const form = encoder.form();
      encoder.free();
      return form;
    }),
  answer: (question: ReadQuestion) =>
    runner.use((session) => answer(session.encoder(), question, (inputs) => session.predict(inputs))),
  recognise: (ink: Uint8Array, width: number): ReturnType<Trainer["recognise"]> =>
    runner.use((session) => session.recognise(ink, width)),
  checkFrozen: (): Promise<FrozenCheck[]> => runner.use((session) => session.checkFrozen()),
  planLayers: (layers: Layer[]): Promise<LayerPlan> => runner.use((session) => session.planLayers(layers)),
  variables: (): Promise<{ name: string; shape: number[] }[]> => runner.use((session) => session.variables()),
  file: (): Promise<Blob> => runner.use(async (session) => (await session.snapshot()).file),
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

const methods = Object.entries({ ...host, ...member });
expose(Object.fromEntries(methods.map(([name, method]) => [name, throwingFailures(method)])));

// A trap inside an async call never settles that call's promise.
self.addEventListener("unhandledrejection", ({ reason }) =>
  notify({ notice: "fatal", message: toFailure(reason).message }),
);

// Nothing else tells the page when the browser ends a worker. Holding a lock also keeps a hidden tab from being frozen.
const lock = `weightroom-worker:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
navigator.locks?.request(lock, () => new Promise(() => notify({ notice: "alive", lock }))).catch(() => {});
