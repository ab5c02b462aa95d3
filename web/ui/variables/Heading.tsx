// The checkpoint's name, what it holds in words, and what can be done with the whole of it.
import type { Problem } from "../../api";
import { attempt, Badge, Button, formatName, IconButton, Notice, plural } from "../kit";
import { duplicateOpen } from "../sidebar/library-actions";
import type { OpenCheckpoint } from "../state";
import { trainFrom } from "../train";
import { Shortcuts } from "./Shortcuts";

const MOST_PROBLEMS = 200;

async function check(open: OpenCheckpoint): Promise<void> {
  const checkpoint = open.checkpoint.value;
  const examination = await attempt(`Checking ${open.name}`, (task) => checkpoint.examine(task));
  if (!examination) return;
  open.recordCheck(checkpoint, examination);
  open.showsHealth.value = examination.findings.length > 0;
}

function Problems({ open, problems }: { open: OpenCheckpoint; problems: Problem[] }) {
  const { variables } = open.checkpoint.value;
  const troubled = open.troubled.value;
  const tickIntact = () => {
    open.ticked.value = new Set(variables.map(({ name }) => name).filter((name) => !troubled.has(name)));
  };
  const actions = troubled.size > 0 && troubled.size < variables.length && (
    <Button size="small" onClick={tickIntact}>
      Select the intact ones
    </Button>
  );
  return (
    <Notice tone="bad" actions={actions}>
      {problems.length > 1 && <strong>{plural(problems.length, "problem")}</strong>}
      <ul class="plain-list problem-list" aria-label="Problems" tabIndex={0}>
        {problems.slice(0, MOST_PROBLEMS).map((problem) => (
          <li key={problem}>
            {problem.message}{" "}
            {open.variablesByName.value.has(problem.variable ?? "") && (
              <button type="button" class="link" onClick={() => open.inspect(problem.variable)}>
                Inspect
              </button>
            )}
          </li>
        ))}
        {problems.length > MOST_PROBLEMS && <li>The Problems filter lists the variables of the rest.</li>}
      </ul>
    </Notice>
  );
}

/** What must not go unsaid although it is no damage, such as bytes that no variable uses. */
function Notices({ open }: { open: OpenCheckpoint }) {
  const notices = open.notices.value;
  if (notices.length === 0) return null;
  return (
    <Notice tone="warn">
      <ul class="plain-list problem-list" aria-label="Notes" tabIndex={0}>
        {notices.slice(0, MOST_PROBLEMS).map((notice) => (
          <li key={notice}>{notice.message}</li>
        ))}
      </ul>
    </Notice>
  );
}

function fileVerdict(open: OpenCheckpoint): string {
  if (open.problems.value.length > 0) return "Only the intact variables were examined.";
  return open.notices.value.length > 0 ? "Every variable is intact, but see the note above." : "File intact.";
}

/** The file and the model get a verdict each, since an intact file can hold a ruined model. */
function Verdict({ open }: { open: OpenCheckpoint }) {
  const examination = open.checked.value;
  if (!examination) return null;
  const damage = open.damage.value.length;
  const remarks = examination.findings.length - damage;
  const isClean = open.problems.value.length + open.notices.value.length === 0;
  const toggle = () => {
    open.showsHealth.value = !open.showsHealth.value;
  };
  const actions = (
    <Button size="small" onClick={toggle}>
      {open.showsHealth.value ? "Back to the variables" : "Show health"}
    </Button>
  );
  return (
    <Notice tone={damage > 0 ? "warn" : isClean ? "good" : "info"} actions={actions}>
      {fileVerdict(open)} The model has{" "}
      {damage > 0 ? <strong>{plural(damage, "sign")} of damage</strong> : "no sign of damage"}
      {remarks > 0 && `, and ${plural(remarks, "remark")}`}.
    </Notice>
  );
}

function Edits({ open }: { open: OpenCheckpoint }) {
  if (!open.canUndo.value && !open.canRedo.value) return null;
  const actions = (
    <>
      <Button size="small" icon="undo" disabled={!open.canUndo.value} onClick={() => open.undo()}>
        Undo
      </Button>
      <Button size="small" icon="redo" disabled={!open.canRedo.value} onClick={() => open.redo()}>
        Redo
      </Button>
    </>
  );
  const last = open.checkpoint.value.edits.at(-1)?.replace(/\.$/, "") ?? "Edited";
  return (
    <Notice actions={actions}>
      {open.canUndo.value ? `${last}. The source is untouched: export or save to keep this.` : "Back to the original."}
    </Notice>
  );
}

export function Heading({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const problems = open.problems.value;
  const dropHint = () => {
    open.hint.value = undefined;
  };
  return (
    <div class="panel-head stack variables-head">
      <div class="row">
        <div class="variables-title">
          <h2 class="truncate" title={open.name}>
            {open.name}
          </h2>
          <Badge>{formatName(checkpoint.format)}</Badge>
          <IconButton class="narrow-only" icon="info" label="About this checkpoint" onClick={() => open.inspect()} />
        </div>
        <Button
          icon="shield"
          title="Read the whole file: its checksums, and signs of a damaged model"
          onClick={() => check(open)}
        >
          Check
        </Button>
        <Button icon="copy" title="Keep a copy in this browser" onClick={() => duplicateOpen(open)}>
          Duplicate
        </Button>
        <Button icon="play" onClick={() => trainFrom(checkpoint, open.unchangedEntry.value)}>
          {"weightroom.run" in checkpoint.metadata ? "Resume" : "Train this"}
        </Button>
      </div>
      <p class="summary">{checkpoint.summary.text}</p>
      <Shortcuts open={open} />
      {open.hint.value && (
        <Notice actions={<IconButton icon="close" label="Hide this hint" onClick={dropHint} />}>
          {open.hint.value}
        </Notice>
      )}
      <Edits open={open} />
      {problems.length > 0 && <Problems open={open} problems={problems} />}
      <Notices open={open} />
      <Verdict open={open} />
    </div>
  );
}
