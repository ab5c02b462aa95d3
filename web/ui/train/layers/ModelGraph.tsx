// Draws a model: its layers in running order, in blocks that fold, with its branches beside them.
import "./graph.css";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Block, LayerInfo, Model, Outline } from "../../../api";
import { Badge, formatCount, formatShape, Icon, IconButton, plural } from "../../kit";
import { Lanes } from "./Lanes";
import { blockKey, INPUT, learningNames, type Row, rowsOf } from "./rows";

interface Props {
  model: Model;
  outline: Outline;
  infos: LayerInfo[];
  input: number[];
  /** Without it there are no locks. */
  onFreeze?: (layers: string[], isFrozen: boolean) => void;
  /** What to show beside the title of a row that has these layers. */
  marksOf?: (layers: string[]) => ComponentChildren;
}

export const parametersOf = (infos: LayerInfo[]): number => infos.reduce((sum, { parameters }) => sum + parameters, 0);

/** A name without the beginning that the heading above it already shows. */
function within(parents: Block[], name: string): string {
  const scope = parents.findLast(({ title }) => name.startsWith(title) && /^[./_]\D/.test(name.slice(title.length)));
  return scope ? name.slice(scope.title.length + 1) : name;
}

/** Says in words what the lanes show, for a layer that does not just read the one before it. */
function sourcesOf({ start, block }: Row, { model, outline }: Props): string | undefined {
  const sources = block ? [] : (outline.lines[start]?.sources ?? []);
  if (sources.every((source) => source === start - 1)) return undefined;
  const nameOf = (source: number) => (source === INPUT ? "the input" : model.layers[source]?.name);
  return `Reads ${sources.map(nameOf).join(" and ")}`;
}

function RowBody({ row, onToggle, ...props }: Props & { row: Row; onToggle: (block: Block) => void }) {
  const { model, outline, infos, onFreeze, marksOf } = props;
  const { start, end, block, isOpen, parents } = row;
  const names = learningNames(model.layers, outline, row);
  const words = outline.lines[start]?.words;
  const shape = <span class="muted small number">{!isOpen && formatShape(infos[end - 1]?.output ?? [])}</span>;
  const sources = sourcesOf(row, props);
  const spoken = sources && <span class="visually-hidden">{sources}</span>;
  if (!block && names.length === 0) {
    const isUnknown = model.layers[start]?.type === "unknown";
    return (
      <div class={`graph-step ${isUnknown ? "wrong" : "muted"}`} title={sources}>
        <span class="grow breakable">{words}</span>
        {shape}
        {spoken}
      </div>
    );
  }

  const inside = infos.slice(start, end);
  const frozen = inside.filter((info, at) => info.frozen && outline.lines[start + at]?.learns).length;
  const isFrozen = frozen > 0 && frozen === names.length;
  const isPartlyFrozen = frozen > 0 && !isFrozen;
  const title = block?.title ?? names[0] ?? "";
  const heading = (
    <>
      <span class="layer-title">
        {block && <Icon name={isOpen ? "chevron-down" : "chevron-right"} size={13} />}
        <strong class="truncate" title={title}>
          {within(parents, title)}
        </strong>
        {block && block.repeats > 1 && <Badge title="Parts of the same form">×{formatCount(block.repeats)}</Badge>}
        {!isOpen && marksOf?.(names)}
      </span>
      {!isOpen && (
        <span class="muted small">
          {block ? plural(end - start, "layer") : words} · {formatCount(parametersOf(inside))}
        </span>
      )}
    </>
  );
  return (
    <div
      class={isOpen ? "graph-heading" : "graph-box"}
      data-block={Boolean(block)}
      data-frozen={isFrozen}
      title={sources}
    >
      {onFreeze && names.length > 0 && (
        <IconButton
          icon={frozen > 0 ? "lock" : "unlock"}
          label={`Freeze ${title}`}
          aria-pressed={isPartlyFrozen ? "mixed" : isFrozen}
          onClick={() => onFreeze(names, !isFrozen)}
        />
      )}
      {block ? (
        <button type="button" class="grow fold" aria-expanded={isOpen} onClick={() => onToggle(block)}>
          {heading}
        </button>
      ) : (
        <span class="grow">{heading}</span>
      )}
      {shape}
      {spoken}
    </div>
  );
}

export function ModelGraph(props: Props) {
  const { model, outline, input } = props;
  const [chosen, setChosen] = useState<Record<string, boolean>>({});
  const isOpen = (block: Block) => chosen[blockKey(block)] ?? !block.folded;
  const toggle = (block: Block) => setChosen({ ...chosen, [blockKey(block)]: !isOpen(block) });
  const rows = rowsOf(outline, isOpen);
  const hasBranches = outline.lines.some(({ lane }) => lane > 0);
  const lanes = 1 + Math.max(...rows.map(({ tracks }) => Math.max(tracks.own ?? 0, ...tracks.leaving)));
  return (
    <ol class="plain-list model-graph" data-locks={Boolean(props.onFreeze)}>
      <li>
        {hasBranches && <Lanes count={lanes} tracks={{ own: 0, entering: [], leaving: [0], passing: [] }} />}
        <div class="graph-step muted">
          <span class="grow">{model.normalize ? "Input, scaled" : "Input"}</span>
          <span class="small number">{formatShape(input)}</span>
        </div>
      </li>
      {rows.map((row) => (
        <li key={row.block ? blockKey(row.block) : row.start} style={{ "--depth": row.parents.length }}>
          {hasBranches && <Lanes count={lanes} tracks={row.tracks} />}
          <RowBody {...props} row={row} onToggle={toggle} />
        </li>
      ))}
    </ol>
  );
}
