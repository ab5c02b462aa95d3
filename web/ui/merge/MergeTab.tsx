// Joins checkpoints into one. Nothing is overwritten in silence: the result waits until each collision is settled.
import "./merge.css";
import { type Checkpoint, type MergePreview, type MergeRow, merge, previewMerge } from "../../api";
import { showExportDialog } from "../edit/ExportDialog";
import { asScope, separatorOf } from "../edit/scope";
import {
  attempt,
  Button,
  type Column,
  formatCount,
  formatShape,
  LongTable,
  Notice,
  Placeholder,
  plural,
  Select,
  TaskStatus,
  useTask,
} from "../kit";
import { showCheckpoint } from "../state";
import { restoreInto } from "../train";
import { Letter, letterOf, PartList, usualScope } from "./PartList";
import { parts, type Resolution, resolutions, setParts } from "./parts";

const RESULT_NAME = "merged";

const isCollision = (row: MergeRow) => row.sources.length > 1;

function resolve(rows: MergeRow[], resolution: Resolution): void {
  resolutions.value = new Map([...resolutions.value, ...rows.map(({ name }) => [name, resolution] as const)]);
}

function Sources({ row }: { row: MergeRow }) {
  return (
    <>
      {row.sources.map(({ part, dtype, shape }) => (
        <span key={part} class="merge-source" data-dropped={typeof row.kept === "number" && row.kept !== part}>
          <Letter part={part} />
          {dtype} · {formatShape(shape)}
        </span>
      ))}
    </>
  );
}

function Outcome({ row }: { row: MergeRow }) {
  const nameOf = (part: number) => parts.value[part]?.name;
  if (!isCollision(row)) return <span class="muted">From {nameOf(row.sources[0]?.part ?? 0)}</span>;
  const options = [
    { value: "", label: "Choose…", disabled: true },
    ...row.sources.map(({ part }) => ({ value: String(part), label: `Keep ${letterOf(part)}: ${nameOf(part)}` })),
    { value: "both", label: "Keep each, in a scope" },
  ];
  return (
    <Select
      label={`Resolve ${row.name}`}
      value={String(resolutions.value.get(row.name) ?? "")}
      options={options}
      onChange={(value) => resolve([row], value === "both" ? value : Number(value))}
    />
  );
}

const COLUMNS: Column<MergeRow>[] = [
  { title: "Variable", width: "minmax(110px, 3fr)", cell: ({ name }) => name },
  { title: "Result", width: "minmax(170px, 2fr)", cell: (row) => <Outcome row={row} /> },
  { title: "Sources", width: "minmax(260px, 3fr)", cell: (row) => <Sources row={row} /> },
];

function Collisions({ preview: { rows, collisions, unresolved } }: { preview: MergePreview }) {
  if (collisions === 0) return <Notice tone="good">No names collide.</Notice>;
  const collidingIn = (part: number) =>
    rows.filter((row) => isCollision(row) && row.sources.some((source) => source.part === part));
  const addScopes = () => setParts(parts.value.map((part, index) => ({ ...part, scope: usualScope(part, index) })));
  const actions = (
    <>
      {parts.value.map((_, part) => (
        <Button key={part} size="small" onClick={() => resolve(collidingIn(part), part)}>
          Keep {letterOf(part)} for all
        </Button>
      ))}
      <Button size="small" onClick={addScopes}>
        Give each part a scope
      </Button>
    </>
  );
  return (
    <Notice tone={unresolved > 0 ? "warn" : "good"} actions={actions}>
      {unresolved > 0
        ? `${plural(collisions, "collision")}, ${formatCount(unresolved)} unresolved. Keep one side, or add a scope.`
        : `${plural(collisions, "collision")}, resolved.`}
    </Notice>
  );
}

export function MergeTab() {
  const all = parts.value;
  const checkpoints = all.map(({ checkpoint }) => checkpoint);
  const scopes = all.map(({ scope, checkpoint }) => asScope(scope.trim(), separatorOf(checkpoint)) || undefined);
  const options = { scopes, keep: Object.fromEntries(resolutions.value) };
  const task = useTask(
    () => (all.length > 1 ? previewMerge(checkpoints, options) : undefined),
    [all, resolutions.value],
  );
  const preview = all.length > 1 ? task.latest : undefined;
  const disabled = task.value?.unresolved !== 0;
  const withResult = (use: (result: Checkpoint) => unknown) => async () => {
    const result = await attempt("Merging", () => merge(checkpoints, options));
    if (result) await use(result);
  };
  return (
    <>
      <div class="panel-head stack">
        <PartList />
        <TaskStatus task={task} label="Matching names" />
        {preview && <Collisions preview={preview} />}
      </div>
      {preview ? (
        <LongTable
          label="Merged variables"
          columns={COLUMNS}
          items={preview.rows}
          toneOf={(row) => (row.kept === undefined && isCollision(row) ? "warn" : undefined)}
        />
      ) : (
        <Placeholder icon="merge" title={all.length === 1 ? "Add a second checkpoint" : "Merge checkpoints into one"}>
          <p>
            They can be of any formats. To take only part of one, tick those variables in the Variables tab and add them
            from there.
          </p>
        </Placeholder>
      )}
      <div class="panel-foot row merge-foot">
        <p class="muted">{preview?.unresolved ? "Resolve the collisions to go on." : ""}</p>
        <Button
          variant="quiet"
          icon="eye"
          disabled={disabled}
          onClick={withResult((result) => showCheckpoint(result, RESULT_NAME))}
        >
          Open the result
        </Button>
        <Button variant="quiet" icon="restore" disabled={disabled} onClick={withResult(restoreInto)}>
          Restore into…
        </Button>
        <Button
          variant="primary"
          icon="download"
          disabled={disabled}
          onClick={withResult((result) => showExportDialog(result, RESULT_NAME))}
        >
          Export…
        </Button>
      </div>
    </>
  );
}
