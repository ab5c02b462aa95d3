// Goes on from a checkpoint: as the run that saved it if that has not moved on since, and otherwise as a new run.
import { type Checkpoint, isSamePlace, type LibraryEntry } from "../../../api";
import { toast } from "../../kit";
import { entries, loadEntry } from "../../state";
import { identityFor, importModel, isSavedRun, launch } from "./launch";
import { leftOpen } from "./left-open";
import type { Run } from "./run";
import { runs, showRun } from "./store";

/** A run's best save, its last automatic one and a named one may all hold its last state. */
function isLastState(entry: LibraryEntry): boolean {
  const last = entries.value.find(({ run }) => run?.id === entry.run?.id);
  if (!last || last.id === entry.id) return true;
  // The first release recorded no revisions, and made a named save just before each edit.
  const mayPrecedeEdit = entry.run?.revision === undefined && entry.kind === "named";
  return isSamePlace(last.run, entry.run) && !mayPrecedeEdit;
}

function isOpenAt(run: Run, entry: LibraryEntry): boolean {
  return (
    run.isHeldBy(entry) || (run.isTraining.value && run.isBeingSaved && entry.kind === "auto" && isLastState(entry))
  );
}

export async function trainFrom(checkpoint: Checkpoint, entry?: LibraryEntry): Promise<void> {
  const request = { identity: identityFor(checkpoint, entry), options: { from: checkpoint }, entry };
  if (!isSavedRun(checkpoint)) return importModel(checkpoint, request);
  if (!entry?.run) return launch(request);

  const { id, name, parent } = entry.run;
  const open = runs.value.find((run) => run.identity.value.id === id);
  if (open && isOpenAt(open, entry)) {
    showRun(open);
    return toast(`"${name}" is open at that checkpoint already.`, { tone: "info" });
  }
  if (open || !isLastState(entry)) return launch(request);
  // Only this tab knows the goal of a run that it had paused.
  const withGoal = leftOpen.value?.id === entry.id && entry.run.goal === undefined ? leftOpen.value : entry;
  return launch({ ...request, identity: { id, name, ...(parent && { parent }) }, entry: withGoal, carriesOn: true });
}

export async function continueEntry(entry: LibraryEntry): Promise<void> {
  const checkpoint = await loadEntry(entry);
  if (checkpoint) await trainFrom(checkpoint, entry);
}
