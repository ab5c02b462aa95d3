// Renames one variable, a scope or a pattern, showing each name before and after as the user types.
import { useMemo, useState } from "preact/hooks";
import type { Checkpoint, RenamePreview, RenameRule } from "../../api";
import {
  Checkbox,
  type Column,
  LongTable,
  Notice,
  plural,
  Segmented,
  showDialog,
  TaskStatus,
  TextField,
  useTask,
} from "../kit";
import type { OpenCheckpoint } from "../state";
import { EditDialog } from "./EditDialog";
import { asScope, isScope, separatorOf } from "./scope";

const SYNTAXES = [
  { value: "prefix", label: "A scope" },
  { value: "regex", label: "A regex" },
  { value: "exact", label: "One variable" },
] as const;

const WORDING = {
  prefix: {
    from: "old_scope/",
    to: "new_scope/",
    hint: "Replaces the start of each name. Leave From empty to add a scope.",
  },
  regex: { from: "^layer(\\d+)", to: "block$1", hint: "In To, $1 stands for the first group." },
  exact: { from: "the whole name", to: "its new name", hint: "From is the whole name." },
};

type Change = RenamePreview["changes"][number];

function sharedStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Marks the words of `name` that are not in `other`. */
function Changed({ name, other }: { name: string; other: string }) {
  const [words, others] = [name.split(/([/.])/), other.split(/([/.])/)];
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  return (
    <span title={name}>
      {words.slice(0, start).join("")}
      <mark>{words.slice(start, words.length - end).join("")}</mark>
      {words.slice(words.length - end).join("")}
    </span>
  );
}

const COLUMNS: Column<Change>[] = [
  { title: "Before", width: "minmax(0, 1fr)", cell: ({ from, to }) => <Changed name={from} other={to || from} /> },
  {
    title: "After",
    width: "minmax(0, 1fr)",
    cell: ({ from, to, clash }) => (clash ? `${to} (taken)` : <Changed name={to} other={from} />),
  },
];

/** Starts on the one variable, or on the scope that several share. */
function ruleFor(names: string[]): RenameRule {
  const [first = ""] = names;
  if (names.length === 1) return { syntax: "exact", from: first, to: first };
  const shared = names.reduce((start, name) => start.slice(0, sharedStart(start, name)), first);
  const scope = shared.replace(/[^/.]*$/, "");
  return { syntax: "prefix", from: scope, to: scope };
}

/** A scope stays a scope: `old/` to `tower` gives `tower/`. */
function completed(rule: RenameRule, checkpoint: Checkpoint): RenameRule {
  if (rule.syntax !== "prefix" || !isScope(rule.from)) return rule;
  return { ...rule, to: asScope(rule.to, rule.from.at(-1) ?? separatorOf(checkpoint)) };
}

interface Props {
  open: OpenCheckpoint;
  /** The keys of the variables that were ticked, or none for all. */
  ticked: string[];
  onClose: () => void;
}

function RenameDialog({ open, ticked, onClose }: Props) {
  const checkpoint = open.checkpoint.value;
  const hasLabels = useMemo(() => checkpoint.variables.some(({ label }) => label), []);
  const nameOf = (key: string, byKey: boolean) => (byKey ? key : (open.variablesByName.value.get(key)?.label ?? key));
  const startingRule = (byKey: boolean) => ruleFor(ticked.map((key) => nameOf(key, byKey)));
  const initial = useMemo(() => startingRule(false), []);
  const [rule, setRule] = useState(initial);
  const [byKey, setByKey] = useState(false);
  const [onlyTicked, setOnlyTicked] = useState(ticked.length > 0);
  const only = onlyTicked ? ticked : undefined;
  const whole: RenameRule = { ...completed(rule, checkpoint), names: byKey ? "keys" : "labels", only };

  const isBlank = rule.from === "" && (rule.to === "" || rule.syntax !== "prefix");
  const task = useTask(() => (isBlank ? undefined : checkpoint.previewRename(whole)), [rule, byKey, only]);
  const preview = isBlank ? undefined : task.latest;
  const changes = useMemo(() => preview?.changes.toSorted((a, b) => +b.clash - +a.clash) ?? [], [preview]);
  const unchanged = useMemo(() => {
    const keys = only ?? checkpoint.variables.map(({ name }) => name);
    return keys.map((key) => ({ from: nameOf(key, byKey), to: "", clash: false }));
  }, [byKey, only]);
  const canApply = task.value && !task.value.error && changes.length > 0;
  const wording = WORDING[rule.syntax];
  const renames = useMemo(() => new Map(changes.map(({ from, to, keys }) => keys ?? [from, to])), [changes]);
  const matchKeys = (next: boolean) => {
    setByKey(next);
    if (rule.from === rule.to) setRule(startingRule(next));
  };
  return (
    <EditDialog
      open={open}
      title="Rename"
      action="Rename"
      wide
      edit={canApply ? () => checkpoint.rename(whole) : undefined}
      renames={renames}
      onClose={onClose}
    >
      <Segmented
        label="What to rename"
        value={rule.syntax}
        options={SYNTAXES}
        onChange={(syntax) => setRule({ ...rule, syntax })}
      />
      <div class="field-row">
        {(["from", "to"] as const).map((side) => (
          <TextField
            key={side}
            mono
            label={side === "from" ? "From" : "To"}
            autofocus={side === (initial.from ? "to" : "from")}
            placeholder={wording[side]}
            value={rule[side]}
            onChange={(text) => setRule({ ...rule, [side]: text })}
          />
        ))}
      </div>
      <p class="muted small">{wording.hint} Slots follow their weight.</p>
      {(ticked.length > 0 || hasLabels) && (
        <div class="row">
          {ticked.length > 0 && (
            <Checkbox
              label={`Only the ${plural(ticked.length, "selected variable")}`}
              value={onlyTicked}
              onChange={setOnlyTicked}
            />
          )}
          {hasLabels && <Checkbox label="Match the file's own keys" value={byKey} onChange={matchKeys} />}
        </div>
      )}
      <div class="preview-table">
        <LongTable
          label="Before and after"
          columns={COLUMNS}
          items={changes.length > 0 ? changes : unchanged}
          toneOf={({ clash }) => (clash ? "bad" : undefined)}
        />
      </div>
      <TaskStatus task={task} label="Matching" />
      {preview?.error ? (
        <Notice tone="bad">{preview.error}</Notice>
      ) : (
        <Notice>
          {changes.length > 0 ? `${plural(changes.length, "name")} will change.` : "No name changes yet."}
        </Notice>
      )}
    </EditDialog>
  );
}

export function showRenameDialog(open: OpenCheckpoint, names: string[]): void {
  showDialog((close) => <RenameDialog open={open} ticked={names} onClose={close} />);
}
