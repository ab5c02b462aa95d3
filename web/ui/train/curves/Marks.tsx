// A run's saved checkpoints, as marks under its curves. Each opens a menu.
import type { LibraryEntry } from "../../../api";
import { formatCount, Menu, type MenuItem } from "../../kit";
import { downloadCheckpoint, entries, loadEntry, showEntry } from "../../state";
import { describeDevScore } from "../format";
import { showRestoreDialog } from "../restore/RestoreDialog";
import { continueEntry } from "../runs/resume";
import type { Run } from "../runs/run";
import { MARGINS } from "./Chart";

const KINDS = {
  named: { title: "Checkpoint", icon: "save", rank: 0 },
  best: { title: "Best checkpoint", icon: "star", rank: 1 },
  auto: { title: "Automatic save", icon: "database", rank: 2 },
} as const;

/** Marks closer than this share of the axis would cover each other, so they go on separate rows. */
const CLEARANCE = 0.07;
const MOST_ROWS = 3;

function itemsFor(run: Run, entry: LibraryEntry): MenuItem[] {
  const withCheckpoint = (use: (checkpoint: NonNullable<Awaited<ReturnType<typeof loadEntry>>>) => unknown) => () =>
    loadEntry(entry).then((checkpoint) => checkpoint && use(checkpoint));
  return [
    { label: "Look inside", icon: "eye", onSelect: () => showEntry(entry) },
    { label: "Train on from here", icon: "branch", onSelect: () => continueEntry(entry) },
    { label: "Restore from it…", icon: "restore", onSelect: withCheckpoint((from) => showRestoreDialog(run, from)) },
    {
      label: "Download",
      icon: "download",
      onSelect: withCheckpoint((from) => downloadCheckpoint(from, `${entry.name}-step-${entry.run?.step}`)),
    },
  ];
}

export function Marks({ run, start, end }: { run: Run; start: number; end: number }) {
  const saved = entries.value.filter((entry) => entry.run?.id === run.identity.value.id);
  const rows: { entry: LibraryEntry; at: number }[][] = [];
  for (const entry of saved.toSorted((a, b) => KINDS[a.kind].rank - KINDS[b.kind].rank)) {
    const at = Math.max(0, Math.min(1, ((entry.run?.step ?? 0) - start) / (end - start)));
    const isClear = (row: (typeof rows)[number]) => row.every((mark) => Math.abs(mark.at - at) >= CLEARANCE);
    const row = rows.find(isClear);
    if (row) row.push({ entry, at });
    // An automatic save that finds no room is in the library all the same.
    else if (rows.length < (entry.kind === "auto" ? 1 : MOST_ROWS)) rows.push([{ entry, at }]);
  }
  return (
    <div class="marks" style={{ paddingLeft: `${MARGINS.left}px`, paddingRight: `${MARGINS.right}px` }}>
      <span class="muted small marks-title">saved</span>
      <ul class="plain-list" aria-label="Saved checkpoints" style={{ "--rows": Math.max(1, rows.length) }}>
        {rows.flatMap((row, level) =>
          row.map(({ entry, at }) => {
            const { title, icon } = KINDS[entry.kind];
            const name = entry.kind === "named" ? `${title} "${entry.name}"` : title;
            const facts = [name, `step ${formatCount(entry.run?.step ?? 0)}`, describeDevScore(entry.run)];
            if ((entry.run?.revision ?? 0) !== run.setup.value.revision) facts.push("before a change");
            return (
              <li key={entry.id} data-kind={entry.kind} style={{ left: `${at * 100}%`, "--level": level }}>
                <Menu label={facts.filter(Boolean).join(", ")} icon={icon} items={itemsFor(run, entry)} />
              </li>
            );
          }),
        )}
      </ul>
    </div>
  );
}
