// Joins checkpoints into one. Nothing is overwritten in silence: the result waits until each collision is settled.
import "./merge.css";
import {
  average,
  type Checkpoint,
  type MergePreview,
  type MergeRow,
  merge,
  previewMerge,
  WeightroomError,
} from "../../api";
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
import { Averaging } from "./Averaging";
import { Letter, letterOf, PartList, usualScope } from "./PartList";
import { mode, type Part, parts, type Resolution, resolutions, setParts } from "./parts";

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

async function averageOf(all: Part[]): Promise<Checkpoint> {
  const typed = all.map(({ weight }) => weight?.trim() || "1");
  const wrong = typed.find((text) => !Number.isFinite(Number(text)));
  if (wrong) throw new WeightroomError("invalid-argument", `A weight must be a number such as 0.25, not "${wrong}".`);
  const isEqual = typed.every((text) => text === typed[0] && Number(text) !== 0);
  return average(
    all.map(({ checkpoint }) => checkpoint),
    { weights: isEqual ? undefined : typed.map(Number) },
  );
}

export function MergeTab() {
  const all = parts.value;
  const checkpoints = all.map(({ checkpoint }) => checkpoint);
  const scopes = all.map(({ scope, checkpoint }) => asScope(scope.trim(), separatorOf(checkpoint)) || undefined);
  const options = { scopes, keep: Object.fromEntries(resolutions.value) };
  const isAverage = mode.value === "average";
  const isJoining = !isAverage && all.length > 1;
  const task = useTask(
    () => (isJoining ? previewMerge(checkpoints, options) : undefined),
    [all, resolutions.value, isJoining],
  );
  const averaging = useTask(() => (isAverage && all.length > 1 ? averageOf(all) : undefined), [all, isAverage]);
  const preview = isJoining ? task.latest : undefined;
  const disabled = isAverage ? !averaging.value : task.value?.unresolved !== 0;
  const resultName = isAverage ? "average" : "merged";
  const withResult = (use: (result: Checkpoint) => unknown) => async () => {
    const result = isAverage ? averaging.value : await attempt("Merging", () => merge(checkpoints, options));
    if (result) await use(result);
  };
  return (
    <>
      <div class="panel-head stack">
        <PartList />
        <TaskStatus task={isAverage ? averaging : task} label="Matching names" />
        {preview && <Collisions preview={preview} />}
      </div>
      {isAverage && <Averaging result={averaging.value} count={all.length} />}
      {preview && (
        <LongTable
          label="Merged variables"
          columns={COLUMNS}
          items={preview.rows}
          toneOf={(row) => (row.kept === undefined && isCollision(row) ? "warn" : undefined)}
        />
      )}
      {!preview && !isAverage && (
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
          onClick={withResult((result) => showCheckpoint(result, resultName))}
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
          onClick={withResult((result) => showExportDialog(result, resultName))}
        >
          Export…
        </Button>
      </div>
    </>
  );
}
