// A card for each opened checkpoint, and for each file that did not open. A problem stays on its card.
import { useEffect, useRef } from "preact/hooks";
import type { Problem } from "../../api";
import { Badge, Button, CopyButton, formatBytes, formatName, Icon, IconButton, plural } from "../kit";
import {
  closeCard,
  closeUnedited,
  current,
  dismissProblem,
  isNotice,
  needsFile,
  type OpenCheckpoint,
  opened,
  pickAndOpen,
  shareLinkOf,
  showOpen,
  unopened,
} from "../state";

const MOST_PROBLEMS = 2;

/** A picked file cannot complete a link. */
function ProblemText({ problem, isLinked }: { problem: Problem; isLinked?: boolean }) {
  return (
    <div class="item-problem" role={isNotice(problem) ? "status" : "alert"}>
      <p>{problem.message}</p>
      {needsFile(problem) && !isLinked && (
        <Button size="small" icon="plus" onClick={() => pickAndOpen()}>
          {problem.code === "wrong-pair" ? "Add the right file" : "Add the missing file"}
        </Button>
      )}
    </div>
  );
}

function OpenedCard({ open }: { open: OpenCheckpoint }) {
  const { format, summary } = open.checkpoint.value;
  const problems = open.problems.value;
  const notices = open.notices.value;
  const isDamaged = open.damage.value.length > 0;
  const facts = [formatName(format), plural(summary.total.count, "variable"), formatBytes(summary.total.bytes)];
  const shareLink = shareLinkOf(open);
  const isCurrent = current.value === open;
  const card = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isCurrent) card.current?.scrollIntoView({ block: "nearest" });
  }, [isCurrent]);
  return (
    <li ref={card} class={shareLink ? "item item-linked" : "item"} data-current={isCurrent}>
      <button type="button" class="item-main" title={open.name} aria-current={isCurrent} onClick={() => showOpen(open)}>
        <span class="item-title">
          <span class="truncate">{open.name}</span>
          {open.canUndo.value && <Badge tone="info">edited</Badge>}
          {problems.length > 0 && <Badge tone="bad">{plural(problems.length, "problem")}</Badge>}
          {notices.length > 0 && <Badge tone="warn">{plural(notices.length, "note")}</Badge>}
          {isDamaged && <Badge tone="warn">unhealthy</Badge>}
          {problems.length + notices.length === 0 && !isDamaged && open.checked.value && (
            <Badge tone="good">checked</Badge>
          )}
        </span>
        <span class="item-facts truncate">{facts.join(" · ")}</span>
      </button>
      {shareLink && <CopyButton label={`Copy a link that opens ${open.name}`} text={shareLink} />}
      <IconButton icon="close" label={`Close ${open.name}`} onClick={() => closeCard(open)} />
      {[...problems, ...notices].slice(0, MOST_PROBLEMS).map((problem) => (
        <ProblemText key={problem} problem={problem} isLinked={open.original.links.length > 0} />
      ))}
    </li>
  );
}

function FailedCard({ problem }: { problem: Problem }) {
  return (
    <li class="item item-failed" data-tone={needsFile(problem) ? "warn" : "bad"}>
      <span class="item-main item-title" title={problem.file}>
        <Icon name="warn" />
        <span class="truncate">{problem.file}</span>
      </span>
      <IconButton icon="close" label={`Dismiss ${problem.file}`} onClick={() => dismissProblem(problem)} />
      <ProblemText problem={problem} />
    </li>
  );
}

export function OpenedList() {
  const count = opened.value.length + unopened.value.length;
  return (
    <section aria-labelledby="opened-title">
      <div class="sidebar-title">
        <h2 id="opened-title" class="eyebrow">
          Opened
        </h2>
        {count > 2 && (
          <Button variant="quiet" size="small" title="Closes all that have no edits" onClick={closeUnedited}>
            Clear list
          </Button>
        )}
      </div>
      {count === 0 && <p class="sidebar-note">Drop files or a folder anywhere on the page.</p>}
      <ul class="plain-list items">
        {unopened.value.map((problem) => (
          <FailedCard key={problem} problem={problem} />
        ))}
        {opened.value.map((open) => (
          <OpenedCard key={open.id} open={open} />
        ))}
      </ul>
    </section>
  );
}
