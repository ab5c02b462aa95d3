// Edits a run's layers, and shows what becomes of each variable before anything changes.
import { useState } from "preact/hooks";
import { type LayerKindInfo, type LayerPlan, toFailure } from "../../../api";
import {
  Badge,
  Button,
  Dialog,
  formatCount,
  formatShape,
  Notice,
  plural,
  showDialog,
  type Tone,
  useTask,
} from "../../kit";
import { keepBeforeEdit } from "../runs/actions";
import type { Run } from "../runs/run";
import { LayerList } from "./LayerList";
import { useLayerDraft } from "./use-layer-draft";

const MOST_VARIABLES = 12;

const FATES: { fate: string; title: string; tone: Tone; about: string }[] = [
  { fate: "kept", title: "Kept", tone: "good", about: "with their values and optimizer state" },
  { fate: "new", title: "New", tone: "info", about: "start from fresh values" },
  { fate: "reshaped", title: "Reshaped", tone: "warn", about: "lose their values and start afresh" },
  { fate: "removed", title: "Removed", tone: "bad", about: "are dropped" },
];

/** Those that befall some variable. */
function fatesIn(plan: LayerPlan | undefined) {
  const all = FATES.map((one) => ({
    ...one,
    variables: plan?.variables.filter(({ fate }) => fate === one.fate) ?? [],
  }));
  return all.filter(({ variables }) => variables.length > 0);
}

function Fates({ fates }: { fates: ReturnType<typeof fatesIn> }) {
  return (
    <section class="layer-fates" aria-label="What becomes of the variables">
      {fates.map(({ fate, title, tone, about, variables }) => (
        <div key={fate}>
          <Badge tone={tone}>{title}</Badge> <span class="muted small">{about}</span>
          <ul class="plain-list" aria-label={title}>
            {variables.slice(0, MOST_VARIABLES).map(({ name, shape }) => (
              <li key={name}>
                <span class="mono breakable">{name}</span> <span class="muted small">{formatShape(shape)}</span>
              </li>
            ))}
          </ul>
          {variables.length > MOST_VARIABLES && (
            <span class="muted small">and {formatCount(variables.length - MOST_VARIABLES)} more</span>
          )}
        </div>
      ))}
    </section>
  );
}

function LayerEditor({ run, added, onClose }: { run: Run; added?: LayerKindInfo; onClose: () => void }) {
  const { trainer } = run;
  const draft = useLayerDraft(run, added);
  const plan = useTask(() => trainer.planLayers(draft.layers), [draft.rows]);
  const [outcome, setOutcome] = useState<{ isApplying?: boolean; problem?: string }>({});

  const apply = async () => {
    setOutcome({ isApplying: true });
    try {
      await keepBeforeEdit(run);
      await run.edit(() => trainer.setLayers(draft.layers));
      onClose();
    } catch (error) {
      setOutcome({ problem: toFailure(error).message });
    }
  };
  const problem = plan.error?.message ?? outcome.problem;
  const fates = fatesIn(plan.latest);
  const toneOf = (name: string | undefined) =>
    fates.findLast(({ fate, variables }) => fate !== "removed" && variables.some(({ layer }) => layer === name))?.tone;
  const actions = (
    <>
      {problem && (
        <div class="dialog-problem">
          <Notice tone="bad">{problem}</Notice>
        </div>
      )}
      <div class="row grow fate-counts">
        {fates.map(({ fate, tone, variables }) => (
          <Badge key={fate} tone={tone}>
            {plural(variables.length, "variable")} {fate}
          </Badge>
        ))}
      </div>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" disabled={!plan.value || !draft.isChanged || outcome.isApplying}>
        Apply
      </Button>
    </>
  );
  return (
    <Dialog title="Edit layers" wide onClose={onClose} onSubmit={apply} actions={actions}>
      <LayerList draft={draft} infos={plan.latest?.layers} toneOf={toneOf} />
      {fates.length > 0 && <Fates fates={fates} />}
    </Dialog>
  );
}

export function showLayerEditor(run: Run, added?: LayerKindInfo): void {
  showDialog((close) => <LayerEditor run={run} added={added} onClose={close} />);
}
