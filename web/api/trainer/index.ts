// The training half of the public module.
import { routeExports } from "../checkpoint/handle";
import type { Checkpoint } from "../checkpoint/types";
import { startTrainer } from "./client";
import { inOwnWorker } from "./connection";
import { readDataFiles } from "./data-files";
import type { DataFiles, DataSummary } from "./data-types";
import { exporterOfRun } from "./exports";
import type { ModelSummary } from "./generated";
import { readListing, readSource } from "./source";
import type { ImportChoices, Trainer, TrainerOptions } from "./types";

export { type BackendChoice, chooseBackend } from "./backend";
export type { DataFiles, Question } from "./data-types";
export { drawModel } from "./drawing";
export type * from "./generated";
export { type DeviceReport, measureDevice } from "./measure";
export { type PresetPlan, presetPlan } from "./plans";
export type * from "./types";

routeExports(exporterOfRun);

export async function createTrainer(options: TrainerOptions = {}): Promise<Trainer> {
  const { from, data, autosave, threads, backend: _backend, onProgress: _onProgress, signal, ...settings } = options;
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const request = {
    options: Object.fromEntries(given),
    data: data === undefined || data === null || data === "mnist" ? data : await readDataFiles(data),
    source: from === undefined ? undefined : await readSource(from, undefined, signal && { signal }),
    autosave,
    threads,
  };
  return startTrainer(request, options);
}

export interface PreviewOptions extends Pick<TrainerOptions, "onProgress" | "signal"> {
  /** The model that the data is for, which decides the size of pictures. */
  from?: Checkpoint | undefined;
  /** Decodes only the pictures that the preview shows. */
  quick?: boolean | undefined;
}

/** What training would make of these files. */
export async function previewData(data: DataFiles, options: PreviewOptions = {}): Promise<DataSummary> {
  const files = await readDataFiles(data);
  const source = options.from && (await readListing(options.from));
  return inOwnWorker((host) => host.previewData(files, source, options.quick), options);
}

/** What a checkpoint's model is, and whether it can be trained. It needs no data, and downloads no engine. */
export async function describeModel(checkpoint: Checkpoint, choices: ImportChoices = {}): Promise<ModelSummary> {
  const source = await readListing(checkpoint);
  const { output, standIns } = choices;
  return inOwnWorker((host) => host.describe(source, { output, standIns }));
}
