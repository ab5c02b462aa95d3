// The parts of the merge, each with its scope, and the way to add more.
import { separatorOf } from "../edit/scope";
import { Button, formatBytes, formatName, IconButton, plural, Segmented, Select } from "../kit";
import { pickAndOpen, sources } from "../state";
import { addCardsToMerge, addSourceToMerge, mode, type Part, parts, setParts } from "./parts";

const MODES = [
  { value: "join", label: "Join their variables" },
  { value: "average", label: "Average their values" },
] as const;

/** A, B, C... as the table and the buttons call the parts. */
export const letterOf = (part: number): string => (part < 26 ? String.fromCharCode(65 + part) : String(part + 1));

/** "a/", or "a." for names such as PyTorch's. */
export const usualScope = ({ checkpoint }: Part, position: number): string =>
  letterOf(position).toLowerCase() + separatorOf(checkpoint);

export function Letter({ part }: { part: number }) {
  return (
    <span class="part-letter" style={{ color: `var(--series-${(part % 6) + 1})` }}>
      <span>{letterOf(part)}</span>
    </span>
  );
}

export function PartList() {
  const all = parts.value;
  const isAverage = mode.value === "average";
  const options = [
    { value: "", label: "Add a checkpoint…", disabled: true },
    ...sources.value.map(({ id, label }) => ({ value: id, label })),
  ];
  return (
    <>
      <ul class="plain-list parts" aria-label="Parts" hidden={all.length === 0}>
        {all.map((part, index) => {
          const { name, checkpoint, scope } = part;
          const { count, bytes } = checkpoint.summary.total;
          return (
            <li key={index}>
              <Letter part={index} />
              <div class="part-name">
                <strong class="truncate">{name}</strong>
                <span class="muted small truncate">
                  {formatName(checkpoint.format)} · {plural(count, "variable")} · {formatBytes(bytes)}
                  {part.origin?.card.canUndo.value && " · with its edits"}
                </span>
              </div>
              <input
                type="text"
                class="mono"
                aria-label={`${isAverage ? "Weight" : "Scope"} for ${name}`}
                placeholder={isAverage ? "Weight: 1" : `Scope: ${usualScope(part, index)}`}
                autocapitalize="off"
                spellcheck={false}
                value={isAverage ? (part.weight ?? "") : scope}
                onInput={({ currentTarget: { value } }) =>
                  setParts(all.with(index, isAverage ? { ...part, weight: value } : { ...part, scope: value }))
                }
              />
              <IconButton icon="close" label={`Take out ${name}`} onClick={() => setParts(all.toSpliced(index, 1))} />
            </li>
          );
        })}
      </ul>
      <div class="row">
        {options.length > 1 && (
          <Select key={all.length} label="Add a checkpoint" value="" options={options} onChange={addSourceToMerge} />
        )}
        <Button icon="file" onClick={() => pickAndOpen({ show: false }).then(addCardsToMerge)}>
          Add files
        </Button>
        <Segmented
          label="What to make of the parts"
          value={mode.value}
          options={MODES}
          onChange={(next) => {
            mode.value = next;
          }}
        />
      </div>
    </>
  );
}
