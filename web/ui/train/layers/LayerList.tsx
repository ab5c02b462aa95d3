// An editable list of layers: insert, append, reorder, remove, and replace the head.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Layer, LayerInfo } from "../../../api";
import { Button, formatShape, IconButton, Menu, Select, type Tone } from "../../kit";
import { LayerFields } from "./LayerFields";
import { LAYER_TITLES, LAYER_TYPES, type LayerType, nameOf, namesOf, newLayer, usualPlace } from "./layer-kinds";

const TYPE_CHOICES = LAYER_TYPES.map((value) => ({ value, label: LAYER_TITLES[value] }));
const HIDDEN_UNITS = 64;

let lastKey = 0;
const keyed = (layer: Layer) => ({ key: ++lastKey, layer });

/** The layers being edited. Each keeps a key, so that the keyboard's focus follows it as the list changes. */
export function useLayerDraft(original: Layer[], classes: number, added?: LayerType) {
  const make = (type: LayerType, others: Layer[], isLast: boolean) =>
    newLayer(type, namesOf([...original, ...others]), isLast ? classes : HIDDEN_UNITS);
  const [opening] = useState(() => {
    const kept = original.map(keyed);
    const fresh = added && keyed(make(added, [], true));
    return { rows: fresh ? kept.toSpliced(usualPlace(added, original), 0, fresh) : kept, newest: fresh?.key };
  });
  const [rows, setRows] = useState(opening.rows);
  const [newest, setNewest] = useState(opening.newest);
  const layers = rows.map(({ layer }) => layer);
  const head = layers.findLastIndex(({ type }) => type === "dense");
  const put = (at: number, layer: Layer) => setRows(rows.map((row, index) => (index === at ? { ...row, layer } : row)));
  return {
    rows,
    layers,
    put,
    /** The key of the layer that was added last. */
    newest,
    insert(at: number, type: LayerType) {
      const fresh = keyed(make(type, layers, at > head));
      setRows(rows.toSpliced(at, 0, fresh));
      setNewest(fresh.key);
    },
    remove: (at: number) => setRows(rows.toSpliced(at, 1)),
    move: (at: number, by: number) => setRows(rows.toSpliced(at, 1).toSpliced(at + by, 0, ...rows.slice(at, at + 1))),
    retype(at: number, type: LayerType) {
      const [old, fresh] = [layers[at], make(type, layers, at >= head)];
      put(at, old && "size" in old && "size" in fresh ? { ...old, type: fresh.type } : fresh);
    },
    replaceHead: head < 0 ? undefined : () => put(head, make("dense", layers, true)),
  };
}

export const typeItems = (choose: (type: LayerType) => void) =>
  LAYER_TYPES.map((type) => ({ label: LAYER_TITLES[type], onSelect: () => choose(type) }));

interface Props {
  draft: ReturnType<typeof useLayerDraft>;
  infos?: LayerInfo[];
  /** Marks a layer, by its name, with what becomes of its variables. */
  toneOf?: (name: string | undefined) => Tone | undefined;
}

export function LayerList({ draft, infos, toneOf }: Props) {
  const { rows, newest } = draft;
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => {
    list.current?.children[rows.findIndex(({ key }) => key === newest)]?.querySelector("select")?.focus();
  }, [newest]);
  return (
    <>
      <ol ref={list} class="plain-list layer-list">
        {rows.map(({ key, layer }, at) => {
          const title = `layer ${at + 1}`;
          const output = infos?.[at]?.output;
          return (
            <li key={key} aria-label={`Layer ${at + 1}`} data-tone={toneOf?.(nameOf(layer))}>
              <span class="muted small number">{at + 1}</span>
              <Select
                label={`Type of ${title}`}
                options={TYPE_CHOICES}
                value={layer.type}
                onChange={(type) => draft.retype(at, type)}
              />
              <LayerFields key={layer.type} layer={layer} onChange={(changed) => draft.put(at, changed)} />
              <span class="muted small number layer-output">{output && formatShape(output)}</span>
              <div class="layer-tools">
                <Menu
                  label={`Insert before ${title}`}
                  icon="plus"
                  items={typeItems((type) => draft.insert(at, type))}
                />
                <IconButton
                  icon="arrow-up"
                  label={`Move ${title} up`}
                  disabled={at === 0}
                  onClick={() => draft.move(at, -1)}
                />
                <IconButton icon="trash" label={`Remove ${title}`} onClick={() => draft.remove(at)} />
              </div>
            </li>
          );
        })}
      </ol>
      <div class="row">
        <Menu label="Layer types" icon="plus" items={typeItems((type) => draft.insert(rows.length, type))}>
          Append a layer
        </Menu>
        {draft.replaceHead && <Button onClick={draft.replaceHead}>Replace the head</Button>}
      </div>
    </>
  );
}
