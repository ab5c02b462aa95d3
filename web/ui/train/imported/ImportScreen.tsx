// Another framework's model before it is made: what it is, what stands in the way, and the data to train it on.
import "./imported.css";
import { useState } from "preact/hooks";
import { describeModel, type ModelSummary, type TrainerOptions } from "../../../api";
import { Button, formatCount, formatShape, Notice, plural, SelectField, TaskStatus, useTask } from "../../kit";
import { DataPicker, useDataChoice } from "../data/DataPicker";
import { ModelGraph, parametersOf } from "../layers/ModelGraph";
import { NumberField } from "../NumberField";
import { Panel } from "../Panel";
import { launch } from "../runs/launch";
import { activeRun, type Importing, type RunRequest, showRun } from "../runs/store";
import { NewHeadButton } from "./NewHeadButton";
import { Remark } from "./Remark";

type Choices = Pick<TrainerOptions, "output" | "standIns">;
type StandIns = NonNullable<Choices["standIns"]>;

function ModelPanel({ description: { model, outline, layers, family } }: { description: ModelSummary }) {
  if (!model || !outline) return null;
  return (
    <Panel title={family ?? "Layers"} class="import-model">
      <ModelGraph model={model} outline={outline} infos={layers} input={model.input ?? []} />
      <p class="muted small">{formatCount(parametersOf(layers))} parameters</p>
    </Panel>
  );
}

function Obstacles({ description, onStandIn }: { description: ModelSummary; onStandIn: (layer: string) => void }) {
  const { obstacles, refusal } = description;
  if (obstacles.length === 0) {
    return refusal ? (
      <Notice tone="bad">
        <Remark text={refusal.message} />
      </Notice>
    ) : null;
  }
  return (
    <Notice tone="bad">
      <strong>This model cannot be trained here. {plural(obstacles.length, "thing")} in the way:</strong>
      <ul class="obstacles" aria-label="Obstacles" tabIndex={0}>
        {obstacles.map(({ name, fault, standIn }) => (
          <li key={`${name} ${fault}`}>
            <span class="mono">{name}</span> <Remark text={fault} />{" "}
            {standIn && (
              <Button size="small" onClick={() => onStandIn(name)}>
                Say what it does
              </Button>
            )}
          </li>
        ))}
      </ul>
    </Notice>
  );
}

function StandInFields({ standIns, onChange }: { standIns: StandIns; onChange: (standIns: StandIns) => void }) {
  const anyNumber = { real: true, live: true, min: -Number.MAX_VALUE };
  return (
    <>
      {Object.entries(standIns).map(([layer, [factor, offset]]) => (
        <fieldset key={layer} class="train-fields" aria-label={`In place of ${layer}`}>
          <p class="whole-row">
            In place of <span class="mono breakable">{layer}</span>, whose Python cannot run here. Fill in what its code
            does, such as 0.00392157 and -0.5 for <code>x / 255 - 0.5</code>.
          </p>
          <NumberField
            label="Multiply by"
            {...anyNumber}
            value={factor}
            onChange={(next) => onChange({ ...standIns, [layer]: [next, offset] })}
          />
          <NumberField
            label="Then add"
            {...anyNumber}
            value={offset}
            onChange={(next) => onChange({ ...standIns, [layer]: [factor, next] })}
          />
        </fieldset>
      ))}
    </>
  );
}

function invitation({ model, picture }: ModelSummary): string {
  if (!model)
    return "The file holds weights only, so the model will be guessed by trying readings of them on your data.";
  const takes = `The model takes examples of ${formatShape(model.input ?? [])}.`;
  return picture
    ? `${takes} To teach it your own classes, choose a folder with a subfolder of photos for each.`
    : takes;
}

export function ImportScreen({ importing }: { importing: Importing }) {
  const { identity, options } = importing.request;
  const { from } = options;
  const [first] = useState<Choices>({ output: options.output, standIns: options.standIns });
  const [choices, setChoices] = useState(first);
  const isFirst = choices.output === undefined && choices.standIns === undefined;
  const again = useTask(() => (from && !isFirst ? describeModel(from, choices) : undefined), [choices]);
  const description = again.latest ?? importing.description;
  const data = useDataChoice(importing.data ?? { train: [] }, true, from);

  const { model, outline, outputs, obstacles, refusal, warnings } = description;
  const isPossible = !refusal && obstacles.length === 0;
  const isCurrent = isFirst || again.value !== undefined;
  const ready = isCurrent ? data.ready : undefined;
  const request: RunRequest = { ...importing.request, options: { ...options, ...choices } };
  const make = (chosen: TrainerOptions["data"]) =>
    launch({ ...request, options: { ...request.options, data: chosen } });
  const hasHead = !outline || outline.head !== undefined;
  const leadsToNewHead = hasHead && (data.summary ? data.summary.source === "pictures" : Boolean(description.picture));
  const newHead = hasHead && <NewHeadButton request={request} data={ready} isPrimary={leadsToNewHead} />;
  const setStandIns = (standIns: StandIns) => setChoices({ ...choices, standIns });

  return (
    <div class="import-screen">
      <Panel title={`${isPossible ? "Choose the data for" : "Could not start"} "${identity.name}"`}>
        {outputs.length > 1 && (
          <SelectField
            label="Output to train"
            hint="The model has several. Only what leads to this one is kept."
            options={outputs.map((name) => ({ value: name, label: name }))}
            value={choices.output ?? outputs[0] ?? ""}
            onChange={(output) => setChoices({ ...choices, output })}
          />
        )}
        <Obstacles
          description={description}
          onStandIn={(layer) => setStandIns({ ...choices.standIns, [layer]: [1, 0] })}
        />
        <StandInFields standIns={choices.standIns ?? {}} onChange={setStandIns} />
        <TaskStatus task={again} label="Reading the model" />
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn">
            <Remark text={warning} />
          </Notice>
        ))}
        {isPossible && (
          <>
            <p>{invitation(description)}</p>
            <DataPicker choice={data} filesOnly />
          </>
        )}
        <div class="row start-actions">
          {isPossible && (
            <>
              {leadsToNewHead && newHead}
              <Button variant={leadsToNewHead ? undefined : "primary"} disabled={!ready} onClick={() => make(ready)}>
                Use this data
              </Button>
              {!leadsToNewHead && newHead}
              {model && (
                <Button disabled={!isCurrent} onClick={() => make(null)}>
                  Predict without data
                </Button>
              )}
            </>
          )}
          <Button onClick={() => showRun(activeRun.value)}>Cancel</Button>
        </div>
        {isPossible && hasHead && (
          <p class="muted small">
            <strong>Train a new head</strong> replaces the last layer and freezes the rest.{" "}
            <strong>Use this data</strong> keeps the model as it is.
          </p>
        )}
      </Panel>
      <ModelPanel description={description} />
    </div>
  );
}
