// Modal dialogs, on the browser's own element: it traps focus, and closes on Escape.
import { signal } from "@preact/signals";
import { type ComponentChildren, Fragment } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./Button";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Runs on Enter in a field, and for a button with `type="submit"`. */
  onSubmit?: () => void;
  actions?: ComponentChildren;
  wide?: boolean;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    element.current?.showModal();
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit?.();
  };
  return (
    <dialog ref={element} class={wide ? "dialog wide" : "dialog"} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={titleId} class="dialog-title">
          {title}
        </h2>
        <div class="dialog-body stack">{children}</div>
        {actions && <div class="dialog-actions row">{actions}</div>}
        <IconButton class="dialog-close" icon="close" label="Close dialog" onClick={onClose} />
      </form>
    </dialog>
  );
}

const shown = signal<{ key: number; content: ComponentChildren }[]>([]);
let lastKey = 0;

/** Shows a dialog from anywhere: `showDialog((close) => <Dialog onClose={close} ... />)`. */
export function showDialog(render: (close: () => void) => ComponentChildren): void {
  const key = ++lastKey;
  const close = () => {
    shown.value = shown.value.filter((dialog) => dialog.key !== key);
  };
  shown.value = [...shown.value, { key, content: render(close) }];
}

export function Dialogs() {
  return (
    <>
      {shown.value.map(({ key, content }) => (
        <Fragment key={key}>{content}</Fragment>
      ))}
    </>
  );
}
