// Asks for a name.
import { useState } from "preact/hooks";
import { Button } from "./Button";
import { Dialog, showDialog } from "./Dialog";
import { TextField } from "./Fields";

interface Question {
  title: string;
  /** The text of the button that accepts. */
  action: string;
  name: string;
}

function NameDialog({ title, action, name: initial, onDone }: Question & { onDone: (name?: string) => void }) {
  const [name, setName] = useState(initial);
  const actions = (
    <>
      <Button onClick={() => onDone()}>Cancel</Button>
      <Button type="submit" variant="primary" disabled={!name.trim()}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={() => onDone()} onSubmit={() => onDone(name.trim())} actions={actions}>
      <TextField label="Name" value={name} onChange={setName} />
    </Dialog>
  );
}

/** Resolves with undefined if the user cancels. */
export function askName(question: Question): Promise<string | undefined> {
  return new Promise((resolve) =>
    showDialog((close) => (
      <NameDialog
        {...question}
        onDone={(name) => {
          close();
          resolve(name);
        }}
      />
    )),
  );
}
