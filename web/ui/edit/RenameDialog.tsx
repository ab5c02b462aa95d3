// Renames one variable, a scope or a pattern, showing each name before and after as the user types.
import { useMemo, useState } from "preact/hooks";
import type { RenamePreview, RenameRule } from "../../api";
import { type Column, LongTable, Notice, plural, Segmented, showDialog, TaskStatus, TextField, useTask } from "../kit";
import type { OpenCheckpoint } from "../state";
import { EditDialog } from "./EditDialog";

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
  exact: { from: "the exact key", to: "its new name", hint: "From is the whole name." },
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

function RenameDialog({ open, initial, onClose }: { open: OpenCheckpoint; initial: RenameRule; onClose: () => void }) {
  const checkpoint = open.checkpoint.value;
  const [rule, setRule] = useState(initial);
  const isBlank = rule.from === "" && (rule.to === "" || rule.syntax !== "prefix");
  const task = useTask(() => (isBlank ? undefined : checkpoint.previewRename(rule)), [rule]);
  const preview = isBlank ? undefined : task.latest;
  const changes = useMemo(() => preview?.changes.toSorted((a, b) => +b.clash - +a.clash) ?? [], [preview]);
  const unchanged = useMemo(() => checkpoint.variables.map(({ name }) => ({ from: name, to: "", clash: false })), []);
  const canApply = task.value && !task.value.error && changes.length > 0;
  const wording = WORDING[rule.syntax];

  const [ticked, inspected] = [open.ticked.peek(), open.inspected.peek()];
  const followRenames = () => {
    const renamed = new Map(changes.map(({ from, to }) => [from, to]));
    open.ticked.value = new Set([...ticked].map((old) => renamed.get(old) ?? old));
    open.inspected.value = inspected && (renamed.get(inspected) ?? inspected);
  };
  return (
    <EditDialog
      open={open}
      title="Rename"
      action="Rename"
      wide
      edit={canApply ? () => checkpoint.rename(rule) : undefined}
      onApplied={followRenames}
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
  showDialog((close) => <RenameDialog open={open} initial={ruleFor(names)} onClose={close} />);
}
