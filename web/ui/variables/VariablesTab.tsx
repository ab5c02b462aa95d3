// One checkpoint: what it holds, the table of its variables, and the inspector beside it.
import "./variables.css";
import { useEffect } from "preact/hooks";
import { HealthView } from "../health/HealthView";
import { Inspector } from "../inspector/Inspector";
import { Button, Notice, Placeholder, TaskStatus, useTask } from "../kit";
import { overviewOf } from "../overview/overviews";
import type { OpenCheckpoint } from "../state";
import { ActionBar } from "./ActionBar";
import { FilterBar } from "./FilterBar";
import { Heading } from "./Heading";
import { TreeTable } from "./TreeTable";

/** Ctrl+Z, and Ctrl+Shift+Z or Ctrl+Y, wherever they would not mean typing. */
function useUndoKeys(open: OpenCheckpoint): void {
  useEffect(() => {
    const onKeyDown = ({ ctrlKey, metaKey, shiftKey, key, target }: KeyboardEvent) => {
      const isTyping = target instanceof Element && target.closest("input:not([type=checkbox]), dialog");
      if (!(ctrlKey || metaKey) || isTyping) return;
      const letter = key.toLowerCase();
      if (letter === "y" || (letter === "z" && shiftKey)) open.redo();
      else if (letter === "z") open.undo();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [open]);
}

function Variables({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const query = open.query.value;
  const task = useTask(async () => {
    const sort = query.sort ?? "model";
    const order = sort === "model" ? (await overviewOf(checkpoint)).order : undefined;
    return { variables: checkpoint.variables, ...(await checkpoint.list({ ...query, sort, order })) };
  }, [checkpoint, query]);
  const listing = task.latest;
  const clear = (
    <Button
      onClick={() => {
        open.query.value = { sort: query.sort, descending: query.descending, flat: query.flat };
      }}
    >
      Show all
    </Button>
  );
  return (
    <>
      <FilterBar open={open} listing={listing} isPatternBad={task.error?.code === "bad-pattern"} />
      {listing?.rows.length ? (
        <TreeTable open={open} variables={listing.variables} rows={listing.rows} isStale={Boolean(task.slow)} />
      ) : (
        <div class="variables-gap">
          {task.error ? <Notice tone="warn">{task.error.message}</Notice> : <TaskStatus task={task} label="Listing" />}
          {listing && checkpoint.variables.length === 0 && <Placeholder icon="tree" title="There are no variables" />}
          {listing && checkpoint.variables.length > 0 && (
            <Placeholder icon="tree" title="No variable matches">
              {clear}
            </Placeholder>
          )}
        </div>
      )}
    </>
  );
}

export function VariablesTab({ open }: { open: OpenCheckpoint }) {
  useUndoKeys(open);
  const examination = open.showsHealth.value && open.checked.value;
  return (
    <div class="variables">
      <div class="variables-main">
        <Heading open={open} />
        {examination ? <HealthView open={open} examination={examination} /> : <Variables open={open} />}
      </div>
      <Inspector open={open} />
      <ActionBar open={open} />
    </div>
  );
}
