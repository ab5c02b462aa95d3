// The training half of the public module.
import { cancelled, startTrainer } from "./client";
import { Connection } from "./connection";
import { readDataFiles } from "./data-files";
import type { DataFiles, DataSummary } from "./data-types";
import { readSource } from "./source";
import type { Trainer, TrainerOptions } from "./types";

export { type BackendChoice, chooseBackend } from "./backend";
export type * from "./data-types";
export type * from "./import-types";
export type * from "./model";
export { type PresetPlan, presetPlan } from "./plans";
export type * from "./types";

export async function createTrainer(options: TrainerOptions = {}): Promise<Trainer> {
  const { from, data, autosave, backend: _backend, onProgress: _onProgress, signal, ...settings } = options;
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const request = {
    options: Object.fromEntries(given),
    data: data === undefined || data === "mnist" ? data : await readDataFiles(data),
    source: from === undefined ? undefined : await readSource(from, undefined, signal && { signal }),
    autosave,
  };
  return startTrainer(request, options);
}

/** What training would make of these files. */
export async function previewData(data: DataFiles): Promise<DataSummary> {
  const files = await readDataFiles(data);
  const connection = new Connection();
  try {
    return await connection.run((host) => host.previewData(files));
  } finally {
    connection.end(cancelled());
  }
}
