// Which layers a layer reads, and whose variables it uses.
import { IconButton, SelectField } from "../../kit";
import { WrittenField, withOption } from "./LayerFields";
import { TIES } from "./notation";
import type { LayerDraft } from "./use-layer-draft";
import { type DraftLayer, MODEL_INPUT } from "./wiring";

interface Props {
  draft: LayerDraft;
  row: DraftLayer;
  at: number;
}

/** The layers before `at`, the nearest first. */
function earlierLayers({ rows, kindOf }: LayerDraft, at: number) {
  const choice = ({ key, layer }: DraftLayer, position: number) => ({
    value: `${key}`,
    label: `${position + 1}. ${layer.name || kindOf(layer).title}`,
    type: layer.type,
  });
  return rows.slice(0, at).map(choice).reverse();
}

export function Inputs({ draft, row: { layer, sources }, at }: Props) {
  const { leastInputs, mostInputs = Number.POSITIVE_INFINITY } = draft.kindOf(layer);
  const options = [...earlierLayers(draft, at), { value: `${MODEL_INPUT.key}`, label: "The model's input" }];
  const set = (next: number[]) => draft.change(at, { sources: next });
  return (
    <>
      {sources.map((source, input) => (
        <SelectField
          key={input}
          label={mostInputs > 1 ? `Input ${input + 1}` : "Input"}
          class="roomy"
          options={options}
          value={`${source}`}
          onChange={(key) => set(sources.with(input, Number(key)))}
        />
      ))}
      {sources.length < mostInputs && (
        <IconButton icon="plus" label="Add an input" onClick={() => set([...sources, sources[0] ?? MODEL_INPUT.key])} />
      )}
      {sources.length > leastInputs && (
        <IconButton icon="close" label="Remove the last input" onClick={() => set(sources.slice(0, -1))} />
      )}
    </>
  );
}

const OWN = "";

export function SharedVariables({ draft, row: { layer, shares }, at }: Props) {
  const alike = earlierLayers(draft, at).filter(({ type, value }) => type === layer.type || value === `${shares}`);
  return (
    <>
      <SelectField
        label="Variables"
        class="roomy"
        options={[
          { value: OWN, label: "Its own" },
          ...alike.map((one) => ({ ...one, label: `Those of ${one.label}` })),
        ]}
        value={`${shares ?? OWN}`}
        onChange={(key) => draft.change(at, { shares: key === OWN ? undefined : Number(key) })}
      />
      <WrittenField
        label="Tied, as weight = fc1.weight"
        notation={TIES}
        value={layer.tied}
        usual="none"
        isRoomy
        onChange={(tied) => draft.change(at, { layer: withOption(layer, "tied", tied) })}
      />
    </>
  );
}
