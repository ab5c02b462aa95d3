// Restores variables into a run's model, from one checkpoint or from several in turn.
import "./restore.css";
import { useState } from "preact/hooks";
import { type Checkpoint, toFailure } from "../../../api";
import {
  Button,
  Checkbox,
  Dialog,
  Notice,
  plural,
  SelectField,
  showDialog,
  TaskStatus,
  TextField,
  useTask,
} from "../../kit";
import { pickAndOpen, type Source, showTab, sources } from "../../state";
import { keepBeforeEdit } from "../runs/actions";
import type { Run } from "../runs/run";
import { activeRun, awaitingModel, runs, showRun } from "../runs/store";
import { Report } from "./Report";
import { SourceVariables } from "./SourceVariables";
import { applySelection, EVERYTHING, type Selection } from "./selection";

const LAYOUTS = [
  { value: "auto", label: "As the shapes show" },
  { value: "pytorch", label: "PyTorch: [out, in]" },
  { value: "tensorflow", label: "TensorFlow: [in, out]" },
] as const;

function RestoreDialog({ into, given, onClose }: { into: Run; given?: Checkpoint; onClose: () => void }) {
  const [run, setRun] = useState(into);
  const [givenSource] = useState<Source | undefined>(
    () => given && { id: "given", name: given.name, label: given.name, identity: given, load: async () => given },
  );
  // Held and not looked up by id, since the automatic save that was chosen may be pruned while this is open.
  const [source, setSource] = useState(givenSource);
  const [selection, setSelection] = useState(EVERYTHING);
  const [strict, setStrict] = useState(false);
  const [earlier, setEarlier] = useState<ReadonlyMap<string, string>>(new Map());
  const [outcome, setOutcome] = useState<{ isBusy?: boolean; done?: string; problem?: string }>({});

  const loaded = useTask((task) => source?.load(task), [source]);
  const checkpoint = loaded.value;
  const plan = useTask(
    () =>
      checkpoint &&
      applySelection(checkpoint, selection).then(async (part) => {
        return {
          checkpoint,
          part,
          report: await run.trainer.restore(part, { layout: selection.layout, dryRun: true }),
        };
      }),
    [checkpoint, selection, run],
  );

  const choose = (chosen: Source | undefined) => {
    setSource(chosen);
    setSelection(EVERYTHING);
    setOutcome(({ done }) => ({ done }));
  };
  const change = (some: Partial<Selection>) => {
    setSelection({ ...selection, ...some });
    setOutcome(({ done }) => ({ done }));
  };
  const openFile = async () => {
    const [opened] = await pickAndOpen();
    if (!opened) return;
    showTab("train");
    choose(sources.value.find(({ id }) => id === opened.id));
  };
  const restore = async () => {
    if (!plan.value || !source) return;
    const { part } = plan.value;
    const options = { strict, layout: selection.layout };
    setOutcome({ isBusy: true });
    try {
      // Asked first, so that a refusal neither stops training nor saves anything.
      if (strict) await run.trainer.restore(part, { ...options, dryRun: true });
      await keepBeforeEdit(run);
      const { restored } = await run.restore(part, options);
      setEarlier(new Map([...earlier, ...restored.map((name) => [name, source.name] as const)]));
      choose(undefined);
      setOutcome({ done: `Restored ${plural(restored.length, "variable")} from ${source.label}.` });
    } catch (error) {
      setOutcome({ problem: toFailure(error).message });
    }
  };

  const candidates = [givenSource, source, ...sources.value].flatMap((one) => one ?? []);
  const choices = [...new Map(candidates.map((one) => [one.id, one])).values()];
  const { scope, unticked, layout } = selection;
  const { restored = [], ambiguous = [] } = plan.value?.report ?? {};
  const actions = (
    <>
      {outcome.problem && (
        <div class="dialog-problem">
          <Notice tone="bad">{outcome.problem}</Notice>
        </div>
      )}
      {ambiguous.length > 0 && (
        <div class="dialog-problem">
          <Notice tone="warn">
            <span class="mono breakable">{ambiguous[0]}</span> fits whether it is transposed or not, and nothing in the
            checkpoint shows which is right. Choose its <strong>Layout</strong>.
          </Notice>
        </div>
      )}
      <div class="grow">
        <Checkbox label="Strict: refuse unless every variable matches" value={strict} onChange={setStrict} />
      </div>
      <Button variant={outcome.done && !source ? "primary" : undefined} onClick={onClose}>
        {earlier.size > 0 ? "Done" : "Cancel"}
      </Button>
      <Button
        variant="primary"
        disabled={restored.length === 0 || ambiguous.length > 0 || outcome.isBusy}
        onClick={restore}
      >
        Restore
      </Button>
    </>
  );
  return (
    <Dialog title={`Restore into ${run.identity.value.name}`} wide onClose={onClose} actions={actions}>
      {outcome.done && <Notice tone="good">{outcome.done} You can restore more from another checkpoint.</Notice>}
      <div class="row restore-choice">
        <SelectField
          label="From"
          class="grow"
          options={[
            { value: "", label: "Choose a checkpoint", disabled: true },
            ...choices.map(({ id, label }) => ({ value: id, label })),
          ]}
          value={source?.id ?? ""}
          onChange={(id) => choose(choices.find((one) => one.id === id))}
        />
        <Button icon="file" onClick={openFile}>
          Open a file…
        </Button>
        {runs.value.length > 1 && earlier.size === 0 && (
          <SelectField
            label="Into"
            options={runs.value.map(({ key, identity }) => ({ value: `${key}`, label: identity.value.name }))}
            value={`${run.key}`}
            onChange={(key) => {
              activeRun.value = runs.value.find((other) => `${other.key}` === key) ?? run;
              setRun(activeRun.value);
            }}
          />
        )}
      </div>
      <TaskStatus task={loaded} label="Loading the checkpoint" />
      {checkpoint && (
        <>
          <SourceVariables source={checkpoint} unticked={unticked} onChange={(next) => change({ unticked: next })} />
          <div class="row restore-choice">
            {(["from", "to"] as const).map((end) => (
              <TextField
                key={end}
                label={end === "from" ? "Rename the scope" : "To"}
                class="grow"
                mono
                placeholder={end === "from" ? "old_scope/" : "new_scope."}
                value={scope[end]}
                onChange={(text) => change({ scope: { ...scope, [end]: text }, matches: [] })}
              />
            ))}
            <SelectField
              label="Layout"
              options={LAYOUTS}
              value={layout}
              onChange={(next) => change({ layout: next })}
            />
          </div>
          <TaskStatus task={plan} label="Matching the variables" />
          {plan.latest?.checkpoint === checkpoint && (
            <Report
              report={plan.latest.report}
              earlier={earlier}
              onMatch={(matches) => change({ matches: [...selection.matches, ...matches] })}
            />
          )}
        </>
      )}
    </Dialog>
  );
}

export function showRestoreDialog(run: Run, source?: Checkpoint): void {
  showDialog((close) => <RestoreDialog into={run} given={source} onClose={close} />);
}

/** Into the run that shows. With none open, the start screen asks for a model first. */
export function restoreInto(source: Checkpoint): void {
  showRun(activeRun.value ?? runs.value.at(-1));
  if (activeRun.value) showRestoreDialog(activeRun.value, source);
  else awaitingModel.value = source;
}
