// Each checkpoint's overview, which the table and the inspector share.
import type { Checkpoint, Overview } from "../../api";

const known = new WeakMap<Checkpoint, Promise<Overview>>();

export function overviewOf(checkpoint: Checkpoint): Promise<Overview> {
  let overview = known.get(checkpoint);
  if (!overview) {
    overview = checkpoint.overview();
    known.set(checkpoint, overview);
    overview.catch(() => known.delete(checkpoint));
  }
  return overview;
}
