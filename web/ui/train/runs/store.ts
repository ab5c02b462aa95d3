// The runs that this tab has open, and the one that is on its way.
import { batch, computed, signal } from "@preact/signals";
import type {
  Checkpoint,
  DataFiles,
  Failure,
  LibraryEntry,
  LoadProgress,
  ModelSummary,
  RunIdentity,
  TrainerOptions,
} from "../../../api";
import type { Run } from "./run";

/** All that is needed to make a run, so that one that fails can be tried again with a change. */
export interface RunRequest {
  identity: RunIdentity;
  options: TrainerOptions;
  /** The other framework's checkpoint that the model came from. */
  source?: Run["source"];
  /** The library entry that `options.from` was loaded from. */
  entry?: LibraryEntry;
  /** Starts from whatever the run's last save is by then, and heads for that save's goal. */
  carriesOn?: boolean;
  /** The user has changed something to get this model, so it is saved at once. */
  isChange?: boolean;
  /** Closed once the new run is there. */
  replaces?: Run;
  /** Runs before the run shows, and so before the page asks anything slow of it. */
  prepare?: (run: Run) => Promise<void>;
  onReady?: (run: Run) => void;
}

export interface PendingRun {
  request: RunRequest;
  progress?: LoadProgress | { stage: "description"; fraction?: undefined };
  failure?: Failure;
  cancel(): void;
}

/** Another framework's model, of which something must be asked or said before it can be made. */
export interface Importing {
  request: RunRequest;
  description: ModelSummary;
  /** Data that was chosen before the model was. */
  data?: DataFiles;
}

export const runs = signal<Run[]>([]);
/** Without one, the tab shows how to start a run. */
export const activeRun = signal<Run | undefined>(undefined);
export const pending = signal<PendingRun | undefined>(undefined);
export const importing = signal<Importing | undefined>(undefined);
/** Waits for the user to make a model to restore it into. */
export const awaitingModel = signal<Checkpoint | undefined>(undefined);

export const backendInUse = computed(() => (activeRun.value ?? runs.value.at(-1))?.backend.value);

/** Gives up whatever run is on its way. Without a run, the tab shows how to start one. */
export function showRun(run: Run | undefined): void {
  batch(() => {
    pending.value?.cancel();
    importing.value = undefined;
    activeRun.value = run;
  });
}
