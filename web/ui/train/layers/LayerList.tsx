// An editable list of layers: insert, append, reorder, rewire, remove, and replace the head.
import "./layers.css";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Block, Layer, LayerInfo } from "../../../api";
import { Button, formatShape, IconButton, Menu, plural, TextField, type Tone } from "../../kit";
import { Inputs, SharedVariables } from "./Connections";
import { KindSelect, kindItems } from "./KindPicker";
import { LayerFields, optionOf, withOption } from "./LayerFields";
import type { LayerDraft } from "./use-layer-draft";
import { type DraftLayer, followsOn } from "./wiring";

interface RowProps {
  draft: LayerDraft;
  row: DraftLayer;
  at: number;
  output?: number[];
  tone?: Tone;
}

/** Rare options, and the input of a layer that just follows on, show under "More" unless they came set. */
function LayerRow({ draft, row, at, output, tone }: RowProps) {
  const { layer } = row;
  const kind = draft.kindOf(layer);
  const hasVariables = kind.layer.name !== undefined;
  const [showsMore, setShowsMore] = useState(false);
  const [inSight] = useState(() => ({
    fields: kind.fields.filter(({ key, advanced }) => !advanced || optionOf(layer, key) !== undefined),
    sharing: row.shares !== undefined || layer.tied !== undefined,
  }));
  const showsInputs = !showsMore && !followsOn(draft.rows, at);
  const item = useRef<HTMLLIElement>(null);
  const isNewest = row.key === draft.newest;
  useEffect(() => {
    if (isNewest) item.current?.querySelector("select")?.focus();
  }, [isNewest]);

  const title = `layer ${at + 1}`;
  const put = (changed: Layer) => draft.change(at, { layer: changed });
  const rename = (text: string) => put(withOption(layer, "name", hasVariables ? text : text || undefined));
  const name = <TextField label="Name" mono class="roomy layer-name" value={layer.name ?? ""} onChange={rename} />;
  const inputs = <Inputs draft={draft} row={row} at={at} />;
  const sharing = hasVariables && <SharedVariables draft={draft} row={row} at={at} />;
  const hidden = kind.fields.filter((field) => !inSight.fields.includes(field));
  return (
    <li ref={item} aria-label={`Layer ${at + 1}`} data-tone={tone}>
      <span class="muted small number">{at + 1}</span>
      <KindSelect label={`Type of ${title}`} kinds={draft.kinds} value={kind} onChange={(to) => draft.retype(at, to)} />
      <div class="layer-fields">
        {hasVariables && name}
        <LayerFields fields={inSight.fields} layer={layer} onChange={put} />
        {showsInputs && inputs}
        {inSight.sharing && sharing}
      </div>
      <span class="muted small number">{output && formatShape(output)}</span>
      <div class="layer-tools">
        <IconButton
          icon="settings"
          label={`More of ${title}`}
          aria-pressed={showsMore}
          onClick={() => setShowsMore(!showsMore)}
        />
        <Menu
          label={`Insert before ${title}`}
          icon="plus"
          items={kindItems(draft.kinds, (to) => draft.insert(at, to))}
        />
        <IconButton icon="arrow-up" label={`Move ${title} up`} disabled={at === 0} onClick={() => draft.moveUp(at)} />
        <IconButton icon="trash" label={`Remove ${title}`} onClick={() => draft.remove(at)} />
      </div>
      {showsMore && (
        <div class="layer-fields layer-more">
          {!hasVariables && name}
          {inputs}
          <LayerFields fields={hidden} layer={layer} onChange={put} />
          {!inSight.sharing && sharing}
        </div>
      )}
    </li>
  );
}

interface Props {
  draft: LayerDraft;
  infos?: LayerInfo[];
  /** Marks a layer, by its name, with what becomes of its variables. */
  toneOf?: (name: string | undefined) => Tone | undefined;
}

export function LayerList({ draft, infos, toneOf }: Props) {
  const { rows, newest, foldedAround } = draft;
  const [opened, setOpened] = useState<Block[]>([]);
  const folds = rows.map(({ key }) =>
    key === newest ? undefined : foldedAround.get(key)?.find((block) => !opened.includes(block)),
  );
  const item = (row: DraftLayer, at: number) => {
    const fold = folds[at];
    if (!fold) {
      const shown = { output: infos?.[at]?.output, tone: toneOf?.(row.layer.name) };
      return <LayerRow key={`${row.key} ${row.layer.type}`} draft={draft} row={row} at={at} {...shown} />;
    }
    if (fold === folds[at - 1]) return null;
    return (
      <li key={row.key} class="layer-fold">
        <Button variant="quiet" icon="chevron-right" aria-expanded={false} onClick={() => setOpened([...opened, fold])}>
          <span class="truncate">{fold.title}</span>
          <span class="muted small">{plural(fold.end - fold.start, "layer")}</span>
        </Button>
      </li>
    );
  };
  return (
    <>
      <ol class="plain-list layer-list">{rows.map(item)}</ol>
      <div class="row">
        <Menu label="Layer types" icon="plus" items={kindItems(draft.kinds, (kind) => draft.insert(rows.length, kind))}>
          Append a layer
        </Menu>
        {draft.replaceHead && <Button onClick={draft.replaceHead}>Replace the head</Button>}
      </div>
    </>
  );
}
