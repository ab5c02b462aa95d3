// Gives a run's model other data, and a new head if that data asks for other answers.
import type { DataFiles, DataSummary } from "../../../api";
import { Button, Dialog, Notice, showDialog, useTask } from "../../kit";
import { changeData } from "../runs/actions";
import type { Run } from "../runs/run";
import { DataPicker, useDataChoice } from "./DataPicker";

const NAMED_OUTPUTS = 6;

/** What a model is to answer: the names of its classes, labels or numbers. */
interface Answers {
  task: DataSummary["task"];
  names: string[];
}

const DIGITS: Answers = { task: "classes", names: [..."0123456789"] };

function answersOf({ task, classes, targets }: DataSummary): Answers {
  return { task, names: [...classes, ...targets].map(({ name }) => name) };
}

const notIn = (names: string[], others: string[]): string[] => {
  const keys = new Set(others.map((name) => name.toLowerCase()));
  return names.filter((name) => !keys.has(name.toLowerCase()));
};

function differ(old: Answers, next: Answers): boolean {
  return old.task !== next.task || old.names.length !== next.names.length || notIn(next.names, old.names).length > 0;
}

function spell({ task, names }: Answers): string {
  if (task === "input") return "its own input";
  const more = names.length > NAMED_OUTPUTS ? ` and ${names.length - NAMED_OUTPUTS} more` : "";
  return names.slice(0, NAMED_OUTPUTS).join(", ") + more || "numbers";
}

/** For the old head: a class that stays keeps its output, and new classes take the outputs of those that are gone. */
function forOldHead(files: DataFiles, old: Answers, next: Answers): DataFiles {
  const added = notIn(next.names, old.names);
  const isMixed = added.length > 0 && added.length < next.names.length;
  if (files.classes || old.task !== "classes" || next.task !== "classes" || !isMixed) return files;
  const gone = notIn(old.names, next.names);
  const classes = old.names.map((name) => (gone.includes(name) && added.shift()) || name);
  return { ...files, classes: [...classes, ...added] };
}

function ChangeDataDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  // The run lends its columns and picture size, as it will when it trains.
  const from = useTask(() => run.trainer.checkpoint(), [run]);
  const initial = run.data && typeof run.data === "object" ? run.data : { train: [] };
  const choice = useDataChoice(initial, true, from.value);
  const ready = from.value && choice.ready;

  const old = answersOf(run.trainer.data);
  const next = ready === "mnist" ? DIGITS : ready && choice.summary && answersOf(choice.summary);
  const needsHead = next && differ(old, next) && run.setup.value.outline.head !== undefined;
  const use = (newHead: boolean) => {
    onClose();
    if (!ready || !next) return;
    void changeData(run, newHead || ready === "mnist" ? ready : forOldHead(ready, old, next), newHead);
  };
  const actions = (
    <>
      {needsHead && (
        <div class="dialog-problem">
          <Notice>
            The model answers <strong>{spell(old)}</strong>, and this data asks for <strong>{spell(next)}</strong>. A
            new head replaces only the last layer.
          </Notice>
        </div>
      )}
      <Button onClick={onClose}>Cancel</Button>
      <Button variant={needsHead ? undefined : "primary"} disabled={!ready} onClick={() => use(false)}>
        Use this data
      </Button>
      {needsHead && (
        <Button variant="primary" onClick={() => use(true)}>
          Use it with a new head
        </Button>
      )}
    </>
  );
  return (
    <Dialog title="Train this model on other data" wide onClose={onClose} actions={actions}>
      <DataPicker choice={choice} />
    </Dialog>
  );
}

export function showChangeDataDialog(run: Run): void {
  showDialog((close) => <ChangeDataDialog run={run} onClose={close} />);
}
