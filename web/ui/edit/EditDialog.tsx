// The frame of a dialog that previews an edit and then applies it.
import "./edit.css";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Checkpoint, toFailure } from "../../api";
import { Button, Dialog, Notice } from "../kit";
import type { OpenCheckpoint } from "../state";

interface Props {
  open: OpenCheckpoint;
  title: string;
  /** The text of the button that applies it. */
  action: string;
  /** Undefined while there is nothing that can be applied. */
  edit: (() => Promise<Checkpoint>) | undefined;
  /** New keys by old ones, for the ticks to follow. */
  renames?: ReadonlyMap<string, string>;
  onClose: () => void;
  wide?: boolean;
  children: ComponentChildren;
}

export function EditDialog({ open, action, edit, renames, children, ...dialog }: Props) {
  const [state, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  const apply = async () => {
    if (!edit) return;
    setState({ isBusy: true });
    try {
      open.edit(await edit(), renames);
      dialog.onClose();
    } catch (error) {
      setState({ error: toFailure(error).message });
    }
  };
  const actions = (
    <>
      <Button onClick={dialog.onClose}>Cancel</Button>
      <Button type="submit" variant="primary" disabled={!edit || state.isBusy}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} onSubmit={apply} actions={actions}>
      {children}
      {state.error && <Notice tone="bad">{state.error}</Notice>}
    </Dialog>
  );
}
