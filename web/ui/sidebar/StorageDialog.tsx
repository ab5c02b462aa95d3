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

/** Set in Safari, and in every browser on an iPhone or an iPad, since they share its engine. */
export const SAFARI_ERASES =
  navigator.vendor.startsWith("Apple") &&
  "Safari erases what a site has stored once you have used Safari for seven days without visiting it.";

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
      {SAFARI_ERASES && <Notice tone="warn">{SAFARI_ERASES} Keep a backup.</Notice>}
      {persistent && !SAFARI_ERASES && (
        <Notice tone="good">Storage is persistent: the browser will not clear it by itself.</Notice>
      )}
      {!persistent && (
        <Notice tone="warn" actions={ask}>
          {wasRefused
            ? "The browser refused. Bookmarking this page may change its mind; until then, keep a backup."
            : "Storage is not persistent: the browser may clear it if the disk runs low. Keep a backup."}
        </Notice>
      )}
    </>
  );
}

function askToErase(): void {
  const doomed = removedEntries.value;
  showDialog((close) => {
    const erase = () => {
      close();
      // Only those that were listed, and not what another tab has deleted since.
      void attempt("Erasing", async () => {
        for (const { id } of doomed) await library.eraseRemoved(id);
      });
    };
    const actions = (
      <>
        <Button onClick={close}>Cancel</Button>
        <Button variant="danger" onClick={erase}>
          Erase for good
        </Button>
      </>
    );
    return (
      <Dialog title={`Erase ${plural(doomed.length, "deleted checkpoint")}?`} onClose={close} actions={actions}>
        <p>What is erased cannot be brought back.</p>
      </Dialog>
    );
  });
}

function Deleted() {
  if (removedEntries.value.length === 0) return null;
  return (
    <section class="stack tight">
      <div class="row">
        <h3 class="grow">Recently deleted</h3>
        <Button size="small" variant="danger" onClick={askToErase}>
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
