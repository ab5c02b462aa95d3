// The checkpoints stored in this browser, with the saves of one run kept together.
import { useState } from "preact/hooks";
import type { LibraryEntry } from "../../api";
import {
  Badge,
  Button,
  formatBytes,
  formatCount,
  formatNumber,
  formatPercent,
  formatWhen,
  Icon,
  Menu,
  Notice,
  plural,
} from "../kit";
import { addSourceToMerge } from "../merge/parts";
import {
  backUp,
  current,
  entries,
  entryLabel,
  persistenceRefused,
  restoreBackup,
  showEntry,
  storageFailure,
} from "../state";
import * as actions from "./library-actions";
import { SAFARI_ERASES, showStorageDialog } from "./StorageDialog";

const FIRST_GROUPS = 50;

function isOfLastRevision({ run }: LibraryEntry, [last]: LibraryEntry[]): boolean {
  return (run?.revision ?? 0) === (last?.run?.revision ?? 0);
}

function Lineage({ entry }: { entry: LibraryEntry }) {
  const parent = entry.parent ?? entry.run?.parent;
  if (!parent) return null;
  const name = entries.value.find(({ id }) => id === parent.entry)?.name ?? parent.name;
  return (
    <span class="item-facts truncate">
      <Icon name="branch" size={12} /> from {name}
      {parent.step !== undefined && `, step ${formatCount(parent.step)}`}
    </span>
  );
}

/** `saves` are all those of the entry's run, newest first. */
function EntryRow({ entry, saves }: { entry: LibraryEntry; saves: LibraryEntry[] }) {
  const { name, run, kind } = entry;
  const isFirst = entry === saves[0];
  const isCurrent = current.value?.unchangedEntry.value?.id === entry.id;
  const facts = [
    run && `step ${formatCount(run.step)}`,
    run?.devAccuracy !== undefined && `dev ${formatPercent(run.devAccuracy)}`,
    run?.devAccuracy === undefined && run?.devLoss !== undefined && `dev loss ${formatNumber(run.devLoss, 3)}`,
    formatBytes(entry.bytes),
    !run && formatWhen(entry.created),
  ];
  return (
    <li class="item" data-current={isCurrent}>
      <button
        type="button"
        class="item-main"
        title={`${name}, saved ${formatWhen(entry.created)}`}
        aria-current={isCurrent}
        onClick={() => showEntry(entry)}
      >
        <span class="item-title">
          <span class="item-name">{name}</span>
          {kind === "best" && <Badge tone="good">best</Badge>}
          {kind === "auto" && <Badge>auto</Badge>}
        </span>
        <span class="item-facts">{facts.filter(Boolean).join(" · ")}</span>
        {kind !== "named" && !isOfLastRevision(entry, saves) && <span class="item-facts">before a change</span>}
        {isFirst && <Lineage entry={entry} />}
      </button>
      <Menu
        label={`Actions for ${entryLabel(entry)}`}
        items={[
          { label: run ? "Resume" : "Train this", icon: "play", onSelect: () => actions.trainEntry(entry) },
          { label: "Duplicate", icon: "copy", onSelect: () => actions.duplicateEntry(entry) },
          { label: "Add to merge", icon: "merge", onSelect: () => addSourceToMerge(entry.id) },
          { label: "Rename", icon: "edit", onSelect: () => actions.renameEntry(entry) },
          { label: "Download", icon: "download", onSelect: () => actions.downloadEntry(entry) },
          { label: "Delete", icon: "trash", danger: true, onSelect: () => actions.removeEntry(entry) },
          saves.length > 1 && {
            label: `Delete the whole run (${saves.length} saves)`,
            icon: "trash",
            danger: true,
            onSelect: () => actions.removeRun(saves),
          },
        ]}
      />
    </li>
  );
}

function Group({ saves }: { saves: LibraryEntry[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const earlier = saves.filter(({ kind }) => kind === "auto").slice(1);
  const shown = showsAll ? saves : saves.filter((entry) => !earlier.includes(entry));
  return (
    <div class="item-group">
      <ul class="plain-list">
        {shown.map((entry) => (
          // The newest automatic save keeps its row, and with it an open menu, while training replaces it.
          <EntryRow
            key={entry.kind === "named" || earlier.includes(entry) ? entry.id : `${entry.kind} ${entry.run?.revision}`}
            entry={entry}
            saves={saves}
          />
        ))}
      </ul>
      {earlier.length > 0 && (
        <button type="button" class="item-more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          <Icon name={showsAll ? "chevron-down" : "chevron-right"} size={13} />
          {plural(earlier.length, "earlier save")}
        </button>
      )}
    </div>
  );
}

function byRun(all: LibraryEntry[]): [string, LibraryEntry[]][] {
  const groups = new Map<string, LibraryEntry[]>();
  for (const entry of all) {
    const key = entry.run?.id ?? entry.id;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups];
}

function Warning() {
  const isRefused = persistenceRefused.value && entries.value.some(({ kind }) => kind === "named");
  const refusal = isRefused && "The browser refused persistent storage, and may clear these if the disk runs low.";
  const text = (entries.value.length > 0 && SAFARI_ERASES) || refusal;
  if (!text) return null;
  return (
    <p class="sidebar-note sidebar-warning" role="status">
      <Icon name="warn" size={13} /> {text}{" "}
      <button type="button" class="link" onClick={backUp}>
        Back up
      </button>
    </p>
  );
}

export function LibraryList() {
  const [limit, setLimit] = useState(FIRST_GROUPS);
  const failure = storageFailure.value;
  const groups = failure ? [] : byRun(entries.value);
  return (
    <section aria-labelledby="library-title">
      <div class="sidebar-title">
        <h2 id="library-title" class="eyebrow">
          In this browser
        </h2>
        <Menu
          label="Library actions"
          items={[
            { label: "Upload a checkpoint…", icon: "upload", onSelect: actions.uploadToLibrary },
            { label: "Back up all as a zip", icon: "backup", disabled: !groups.length, onSelect: backUp },
            { label: "Restore a backup…", icon: "restore-backup", onSelect: () => restoreBackup() },
            { label: "Storage and deleted items…", icon: "database", onSelect: showStorageDialog },
          ]}
        />
      </div>
      {failure && <Notice tone="warn">{failure.message}</Notice>}
      {!failure && groups.length === 0 && (
        <p class="sidebar-note">What you save or train is kept here, and is still here after a reload.</p>
      )}
      <div class="items">
        {groups.slice(0, limit).map(([key, saves]) => (
          <Group key={key} saves={saves} />
        ))}
        {groups.length > limit && <Button onClick={() => setLimit(limit * 4)}>Show older ones</Button>}
      </div>
      <Warning />
    </section>
  );
}
