// How much is stored and how safely, backups, and what was deleted lately.
import { useState } from "preact/hooks";
import { library, type StorageUse } from "../../api";
import { attempt, Button, Dialog, formatBytes, formatWhen, Notice, plural, showDialog } from "../kit";
import {
  askToPersist,
  backUp,
  entries,
  entryLabel,
  removedEntries,
  restoreBackup,
  storageFailure,
  storageUse,
} from "../state";
import { undoRemove } from "./library-actions";

function Use({ use: { bytes, quota, persistent } }: { use: StorageUse }) {
  const [wasRefused, setRefused] = useState(false);
  const ask = (
    <Button size="small" onClick={async () => setRefused(!(await askToPersist()))}>
      Ask to keep it
    </Button>
  );
  return (
    <>
      <p>
        <strong>{formatBytes(bytes)}</strong> stored{quota ? `, of the ${formatBytes(quota)} this browser allows` : ""}:{" "}
        {plural(entries.value.length, "checkpoint")}
        {removedEntries.value.length > 0 && ` and ${removedEntries.value.length} deleted`}. The library belongs to{" "}
        <code>{location.host}</code> in this browser: another address or port has its own.
      </p>
      {persistent ? (
        <Notice tone="good">Storage is persistent: the browser will not clear it by itself.</Notice>
      ) : (
        <Notice tone="warn" actions={ask}>
          {wasRefused
            ? "The browser refused. Bookmarking this page may change its mind; until then, keep a backup."
            : "Storage is not persistent: the browser may clear it if the disk runs low. Keep a backup."}
        </Notice>
      )}
    </>
  );
}

function Deleted() {
  if (removedEntries.value.length === 0) return null;
  return (
    <section class="stack tight">
      <div class="row">
        <h3 class="grow">Recently deleted</h3>
        <Button size="small" variant="danger" onClick={() => attempt("Erasing", () => library.eraseRemoved())}>
          Erase all for good
        </Button>
      </div>
      <p class="muted small">These stay for a week, or until a save needs their room.</p>
      <ul class="plain-list stack tight">
        {removedEntries.value.map((entry) => (
          <li key={entry.id} class="row">
            <span class="grow truncate">{entryLabel(entry)}</span>
            <span class="muted small">
              {formatBytes(entry.bytes)} · {formatWhen(entry.created)}
            </span>
            <Button size="small" icon="undo" aria-label={`Bring back ${entry.name}`} onClick={() => undoRemove(entry)}>
              Bring back
            </Button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function StorageDialog({ onClose }: { onClose: () => void }) {
  const failure = storageFailure.value;
  // These report in toasts, which a modal dialog would cover.
  const leaveTo = (action: () => void) => () => {
    onClose();
    action();
  };
  const actions = (
    <>
      <Button icon="restore-backup" disabled={Boolean(failure)} onClick={leaveTo(restoreBackup)}>
        Restore a backup…
      </Button>
      <Button icon="backup" variant="primary" disabled={entries.value.length === 0} onClick={leaveTo(backUp)}>
        Back up all as a zip
      </Button>
    </>
  );
  return (
    <Dialog title="Storage" onClose={onClose} actions={actions}>
      {failure ? <Notice tone="warn">{failure.message}</Notice> : storageUse.value && <Use use={storageUse.value} />}
      <Deleted />
    </Dialog>
  );
}

export function showStorageDialog(): void {
  showDialog((close) => <StorageDialog onClose={close} />);
}
