/** A line of training, whose automatic saves replace one another. It lives in the library, not in the file. */
export interface RunIdentity {
  id: string;
  name: string;
  /** What it was copied, resumed or imported from. */
  parent?: { name: string; entry?: string; step?: number };
}

export interface RunSummary extends RunIdentity {
  step: number;
  /** The step that training was heading for. Set only on saves made while it ran, so it marks an interrupted run. */
  goal?: number;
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
}
