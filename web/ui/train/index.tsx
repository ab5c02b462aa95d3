// The Train tab as the rest of the page sees it. Everything heavy loads when training is first asked for.
import { signal } from "@preact/signals";
import type { Checkpoint, LibraryEntry } from "../../api";
import { Button, Notice, Progress } from "../kit";
import { showTab } from "../state";
import { Strips } from "./RunStrip";

export { backendInUse } from "./runs/store";

type Workbench = typeof import("./Workbench");

const workbench = signal<Workbench | "failed" | undefined>(undefined);

async function load(): Promise<Workbench | undefined> {
  const loaded = await import("./Workbench").catch(() => undefined);
  workbench.value = loaded ?? "failed";
  return loaded;
}

function enter(): Promise<Workbench | undefined> {
  showTab("train");
  return load();
}

export async function startMnist(): Promise<void> {
  await (await enter())?.startMnist();
}

/** Resumes a run that was saved here, or works out the model of another framework's checkpoint. */
export async function trainFrom(checkpoint: Checkpoint, entry?: LibraryEntry): Promise<void> {
  await (await enter())?.trainFrom(checkpoint, entry);
}

export async function restoreInto(checkpoint: Checkpoint): Promise<void> {
  (await enter())?.restoreInto(checkpoint);
}

export function RunStrip() {
  return <Strips onContinue={async (entry) => (await enter())?.continueEntry(entry)} />;
}

export function TrainTab() {
  const loaded = workbench.value;
  if (typeof loaded === "object") return <loaded.Workbench />;
  if (!loaded) void load();
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <div class="train">
      {loaded ? (
        <Notice tone="bad" actions={reload}>
          This part of the page could not be fetched. Check the connection, then reload.
        </Notice>
      ) : (
        <Progress label="Loading" />
      )}
    </div>
  );
}
