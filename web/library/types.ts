// What the library records about the checkpoints it stores.

/** What something was copied, resumed or imported from. */
export interface Parent {
  name: string;
  entry?: string;
  step?: number;
}

/** A line of training, whose automatic saves replace one another. It lives in the library, not in the file. */
export interface RunIdentity {
  id: string;
  name: string;
  parent?: Parent;
}

export interface RunSummary extends RunIdentity {
  step: number;
  /** The step that training was heading for. Set only on saves made while it ran, so it marks an interrupted run. */
  goal?: number;
  /** That of the run's status. A save gives way only to a later or a better one of the same revision. */
  revision?: number;
  devLoss?: number;
  devAccuracy?: number;
}

export interface LibraryEntry {
  id: string;
  name: string;
  bytes: number;
  /** Milliseconds since 1970. */
  created: number;
  /** Only `auto` and `best` entries are ever pruned. */
  kind: "named" | "auto" | "best";
  run?: RunSummary;
  /** For a copy or an edit. A run's origin is `run.parent`. */
  parent?: Parent;
  /** When it was removed. Only in `library.removed()`. */
  removed?: number;
}

export interface StorageUse {
  /** Of the checkpoints, with those that can still be brought back. */
  bytes: number;
  /** What the browser allows this origin, where it tells. */
  quota?: number;
  /** If false, the browser may clear the library when the disk runs low. */
  persistent: boolean;
}

export interface RestoredBackup {
  added: number;
  /** Already in the library. */
  skipped: number;
  /** A sentence for each checkpoint that is missing from the zip or damaged. */
  problems: string[];
}
