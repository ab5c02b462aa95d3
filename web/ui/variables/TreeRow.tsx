// One line of the tree table: a group, a variable, or a slot under its weight.
import type { Row, Variable } from "../../api";
import { formatBytes, formatCount, formatShape, Icon, IconButton, plural } from "../kit";

const INDENT = 16;
/** Deeper rows would push their names out of the column. */
const DEEPEST = 12;

interface TickProps {
  label: string;
  state: boolean | "mixed";
  tabIndex?: number;
  onTick: (extend: boolean) => void;
}

export function Tick({ label, state, tabIndex, onTick }: TickProps) {
  return (
    <label class="tick">
      <input
        type="checkbox"
        aria-label={label}
        tabIndex={tabIndex}
        checked={state === true}
        indeterminate={state === "mixed"}
        onClick={(event) => onTick(event.shiftKey)}
      />
    </label>
  );
}

interface Props {
  id: string;
  position: number;
  style: Record<string, string>;
  row: Row;
  variable: Variable | undefined;
  tick: boolean | "mixed";
  /** Undefined if it has nothing to fold. */
  isExpanded: boolean | undefined;
  isCursor: boolean;
  isInspected: boolean;
  isTroubled: boolean;
  onActivate: () => void;
  onFold: () => void;
  onTick: (extend: boolean) => void;
  onDownload: () => void;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** A group's parameters leave out its buffers and its optimizer state. */
function countOf({ parameters, values }: Row): string {
  if (parameters === 0) return plural(values, "value");
  return `${parameters < 1e6 ? formatCount(parameters) : compact.format(parameters)} params`;
}

export function TreeRow(props: Props) {
  const { row, variable, isExpanded } = props;
  const shape = variable ? formatShape(variable.shape) : countOf(row);
  // The jobs of biases and scales would only crowd the table.
  const job = variable && variable.shape.length > 1 ? row.job : undefined;
  const aside = row.repeats === undefined ? job : `same form as ${row.repeats}`;
  return (
    <div
      id={props.id}
      class="rows-row"
      role="row"
      style={props.style}
      aria-rowindex={props.position + 2}
      aria-level={row.depth + 1}
      aria-expanded={isExpanded}
      aria-selected={props.tick === true}
      data-role={variable?.role ?? "group"}
      data-cursor={props.isCursor}
      data-inspected={props.isInspected}
      onClick={({ target }) => (target as Element).closest("label, button") || props.onActivate()}
    >
      <div role="gridcell">
        <Tick
          label={variable ? `Select ${variable.name}` : `Select group ${row.text}`}
          state={props.tick}
          tabIndex={-1}
          onTick={props.onTick}
        />
      </div>
      <div role="gridcell" class="cell-name" style={{ paddingLeft: `${Math.min(row.depth, DEEPEST) * INDENT}px` }}>
        {isExpanded === undefined ? (
          <span class="twisty" />
        ) : (
          <button
            type="button"
            class="twisty"
            tabIndex={-1}
            aria-label={isExpanded ? "Collapse" : "Expand"}
            onClick={props.onFold}
          >
            <Icon name={isExpanded ? "chevron-down" : "chevron-right"} size={14} />
          </button>
        )}
        <bdi class="truncate" title={variable?.name ?? row.text}>
          {row.text}
        </bdi>
        {props.isTroubled && (
          <span class="trouble" role="img" aria-label="Has a problem">
            <Icon name="warn" size={14} />
          </span>
        )}
        {aside && (
          <span class="cell-aside truncate" title={aside}>
            {aside}
          </span>
        )}
      </div>
      <div role="gridcell" class="cell-role truncate" title={variable?.note}>
        {variable ? (row.kind ?? variable.role) : plural(row.count, "variable")}
      </div>
      <div role="gridcell" class="cell-shape truncate" title={shape}>
        {shape}
      </div>
      <div role="gridcell" class="cell-dtype truncate">
        {variable?.dtype}
      </div>
      <div role="gridcell" class="cell-size">
        {formatBytes(row.bytes)}
      </div>
      <div role="gridcell" class="cell-download">
        {variable && (
          <IconButton icon="download" label={`Download ${variable.name}`} tabIndex={-1} onClick={props.onDownload} />
        )}
      </div>
    </div>
  );
}
