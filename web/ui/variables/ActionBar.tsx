// What can be done with the ticked variables, or with all of them when none is ticked.
import { useMemo } from "preact/hooks";
import type { Checkpoint } from "../../api";
import { showCastDialog } from "../edit/CastDialog";
import { showExportDialog } from "../edit/ExportDialog";
import { showRenameDialog } from "../edit/RenameDialog";
import { askName, attempt, Button, formatBytes, formatCount, Menu, type MenuItem, plural } from "../kit";
import { addSelectionToMerge } from "../merge/parts";
import { type OpenCheckpoint, saveToLibrary } from "../state";
import { restoreInto } from "../train";

export function ActionBar({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const ticked = open.ticked.value;
  const { total } = checkpoint.summary;
  const tickedBytes = useMemo(
    () => checkpoint.variables.reduce((sum, { name, bytes }) => sum + (ticked.has(name) ? bytes : 0), 0),
    [checkpoint, ticked],
  );
  const isPart = ticked.size > 0 && ticked.size < total.count;
  const name = isPart ? `${open.name} selection` : open.name;

  const clear = () => {
    open.ticked.value = new Set();
  };
  const withSelection = (use: (selection: Checkpoint) => unknown) => async () => {
    const selection = await attempt("Selecting", () => open.selection());
    if (selection) await use(selection);
  };
  const keep = withSelection((selection) => {
    open.edit(selection);
    clear();
  });
  const drop = () => attempt("Removing", async () => open.edit(await checkpoint.remove([...ticked])));
  const save = withSelection(async (selection) => {
    const chosen = await askName({ title: "Save in this browser", action: "Save", name });
    const isDerived = open.entry !== undefined || selection !== open.original;
    if (chosen) await saveToLibrary(chosen, selection, { parent: isDerived ? open.asParent() : undefined });
  });
  const onPart: MenuItem[] = [
    { label: "Keep only these", icon: "check", onSelect: keep },
    { label: "Remove", icon: "erase", onSelect: drop },
  ];
  const actions: MenuItem[] = [
    ...(isPart ? onPart : []),
    { label: "Rename…", icon: "edit", onSelect: () => showRenameDialog(open, isPart ? [...ticked] : []) },
    { label: "Cast…", icon: "cast", onSelect: () => showCastDialog(open) },
    {
      label: "Add to merge",
      icon: "merge",
      onSelect: withSelection((selection) => addSelectionToMerge(open, selection, name)),
    },
    { label: "Restore into…", icon: "restore", onSelect: withSelection(restoreInto) },
  ];

  return (
    <div class="panel-foot row action-bar">
      <p class="number" role="status">
        {ticked.size > 0 ? (
          <>
            <strong>{formatCount(ticked.size)} selected</strong> · {formatBytes(tickedBytes)} ·{" "}
            <button type="button" class="link" onClick={clear}>
              Clear
            </button>
          </>
        ) : (
          <span class="muted">
            {total.count > 1 && "All "}
            {plural(total.count, "variable")} · {formatBytes(total.bytes)}
          </span>
        )}
      </p>
      <Menu label="Actions" icon="more" items={actions}>
        Actions
      </Menu>
      <Button icon="save" onClick={save}>
        Save…
      </Button>
      <Button
        variant="primary"
        icon="download"
        onClick={withSelection((selection) => showExportDialog(selection, name))}
      >
        Export…
      </Button>
    </div>
  );
}
