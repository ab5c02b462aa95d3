// The state of the layer editor, and the edits that it offers.
import { useMemo, useState } from "preact/hooks";
import type { Block, Layer, LayerKindInfo } from "../../../api";
import type { Run } from "../runs/run";
import { allBlocks } from "./rows";
import * as wiring from "./wiring";

export type LayerDraft = ReturnType<typeof useLayerDraft>;

/** How many units or filters a head needs for the run's data. */
function wantedOutputs({ trainer: { data, status } }: Run): number {
  const present = status.layers[status.outline.head ?? -1]?.output.at(-1) ?? 1;
  const hasOneLogit = status.outputs === "yes-or-no" && present === 1 && data.classes.length <= 2;
  if (!status.hasData || hasOneLogit) return present;
  return data.classes.length || (data.targetShape.at(-1) ?? 1);
}

function usualPlace({ place }: LayerKindInfo, { trainer: { status } }: Run): number {
  const head = status.outline.head ?? status.layers.length;
  const hasPositions = (shape: number[]) => shape.slice(1).some((length) => length > 1);
  switch (place) {
    case "start":
      return 0;
    case "before-flattening":
      return status.layers.slice(0, head).findLastIndex(({ output }) => hasPositions(output)) + 1;
    case "before-head":
      return head;
    case "end":
      return status.layers.length;
  }
}

function withOutputs(layer: Layer, outputs: number): Layer {
  if (layer.type === "dense") return { ...layer, units: outputs };
  return "filters" in layer ? { ...layer, filters: outputs } : layer;
}

/** Edits the run's layers, or `given` in their place. `added` is put in at once. */
export function useLayerDraft(run: Run, added?: LayerKindInfo, given?: Layer[]) {
  const { layerKinds: kinds, status, model } = run.trainer;
  const kindOf = ({ type }: Layer) => kinds.find((kind) => kind.type === type) as LayerKindInfo;
  const [original] = useState(() => wiring.toDraft(given ?? model.layers, (layer) => kindOf(layer).mostInputs === 0));
  // The run's outline holds for `given` only if that has the same layers.
  const outline = original.length === status.outline.lines.length ? status.outline : undefined;
  const headKey = original[outline?.head ?? -1]?.key;

  // A name that the run has used would inherit that layer's trained values.
  const withFreshName = (layer: Layer, rows: wiring.DraftLayer[]): Layer => {
    const stem = kindOf(layer).layer.name;
    const taken = new Set([...original, ...rows].map((row) => row.layer.name));
    return stem ? { ...layer, name: wiring.unusedName(stem, taken) } : layer;
  };
  const make = (kind: LayerKindInfo, rows: wiring.DraftLayer[], isLast: boolean): Layer => {
    const layer = withFreshName(kind.layer, rows);
    return isLast && kind.place === "end" ? withOutputs(layer, wantedOutputs(run)) : layer;
  };
  const isAfterHead = (rows: wiring.DraftLayer[], at: number) =>
    !rows.slice(at).some(({ layer }) => layer.type === "dense");
  const withNew = (rows: wiring.DraftLayer[], at: number, kind: LayerKindInfo) => {
    const fresh = { key: wiring.newKey(), layer: make(kind, rows, isAfterHead(rows, at)) };
    return { rows: wiring.insert(rows, at, fresh, kind.leastInputs), newest: fresh.key as number | undefined };
  };

  const [{ rows, newest }, setState] = useState(() =>
    added ? withNew(original, usualPlace(added, run), added) : { rows: original, newest: undefined },
  );
  const setRows = (next: wiring.DraftLayer[]) => setState({ rows: next, newest });
  const layers = useMemo(() => wiring.toLayers(rows), [rows]);
  const unchanged = useMemo(() => JSON.stringify(wiring.toLayers(original)), [original]);
  const foldedAround = useMemo(() => {
    const around = new Map<number, Block[]>();
    for (const block of allBlocks(outline?.blocks ?? []).filter(({ folded }) => folded)) {
      for (const { key } of original.slice(block.start, block.end))
        around.set(key, [...(around.get(key) ?? []), block]);
    }
    return around;
  }, [original]);

  const change = (at: number, some: Partial<wiring.DraftLayer>) => {
    const row = rows[at];
    if (!row) return;
    const changed = rows.with(at, { ...row, ...some });
    const [oldName, newName] = [row.layer.name, some.layer?.name];
    setRows(oldName === undefined || newName === undefined ? changed : wiring.retie(changed, oldName, newName));
  };
  const retype = (at: number, kind: LayerKindInfo) => {
    const row = rows[at];
    if (!row) return;
    const carriesOver = (key: string) => {
      const [before, after] = [kindOf(row.layer), kind].map(({ fields }) => fields.find((field) => field.key === key));
      return before !== undefined && before.kind === after?.kind;
    };
    const kept = Object.fromEntries(Object.entries(row.layer).filter(([key]) => carriesOver(key)));
    const layer = { ...make(kind, rows, isAfterHead(rows, at + 1)), ...kept };
    const count = Math.min(Math.max(row.sources.length, kind.leastInputs), kind.mostInputs ?? row.sources.length + 2);
    const first = row.sources[0] ?? rows[at - 1]?.key ?? wiring.MODEL_INPUT.key;
    const sources = Array.from({ length: count }, (_, input) => row.sources[input] ?? first);
    setRows(rows.with(at, { key: row.key, layer, sources }));
  };
  const head = rows.findIndex(({ key }) => key === headKey);
  const replaceHead = () => {
    const row = rows[head];
    if (!row) return;
    const { tied: _, ...options } = row.layer;
    const layer = withOutputs(withFreshName(options, rows), wantedOutputs(run));
    setState({ rows: rows.with(head, { key: row.key, layer, sources: row.sources }), newest: row.key });
  };

  return {
    kinds,
    kindOf,
    rows,
    layers,
    isChanged: JSON.stringify(layers) !== unchanged,
    /** The key of the layer that was added last. */
    newest,
    /** By key, the folded blocks that a layer was in when the editor opened, outermost first. */
    foldedAround,
    change,
    retype,
    insert: (at: number, kind: LayerKindInfo) => setState(withNew(rows, at, kind)),
    remove: (at: number) => setRows(wiring.remove(rows, at)),
    moveUp: (at: number) => setRows(wiring.moveUp(rows, at)),
    replaceHead: head < 0 ? undefined : replaceHead,
  };
}
