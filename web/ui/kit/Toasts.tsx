// Passing messages, and the progress of work that has no place of its own on the page.
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { type Task, toFailure } from "../../api";
import { Button, IconButton } from "./Button";
import { Notice, Progress, type Tone } from "./Feedback";
import { PROGRESS_DELAY_MS } from "./use-task";

const MOST_SHOWN = 3;
const SHOWN_MS = 5000;
const SHOWN_WITH_ACTION_MS = 12_000;
const MS_PER_CHARACTER = 110;

const shown = signal<{ key: unknown; content: ComponentChildren }[]>([]);

function dismiss(key: unknown): void {
  shown.value = shown.value.filter((item) => item.key !== key);
}

function show(key: unknown, content: ComponentChildren): void {
  const isUpdate = shown.value.some((item) => item.key === key);
  shown.value = isUpdate
    ? shown.value.map((item) => (item.key === key ? { key, content } : item))
    : [...shown.value, { key, content }];
}

interface ToastOptions {
  /** A `bad` toast stays until it is dismissed. */
  tone?: Tone;
  action?: { label: string; run: () => void };
}

const timers = new Map<string, ReturnType<typeof setTimeout>>();

/** The same message twice is one toast. */
export function toast(message: string, { tone = "good", action }: ToastOptions = {}): void {
  const act = () => {
    dismiss(message);
    action?.run();
  };
  const actions = (
    <>
      {action && (
        <Button size="small" onClick={act}>
          {action.label}
        </Button>
      )}
      <IconButton icon="close" label="Dismiss" onClick={() => dismiss(message)} />
    </>
  );
  show(
    message,
    <Notice tone={tone} actions={actions}>
      {message}
    </Notice>,
  );
  clearTimeout(timers.get(message));
  const time = Math.max(action ? SHOWN_WITH_ACTION_MS : SHOWN_MS, message.length * MS_PER_CHARACTER);
  if (tone !== "bad") timers.set(message, setTimeout(dismiss, time, message));
}

/** Shows what was thrown, unless it is the user's own cancel. */
export function toastError(thrown: unknown, action?: ToastOptions["action"]): void {
  const { code, message } = toFailure(thrown);
  if (code !== "cancelled") toast(message, { tone: "bad", action });
}

/** Runs `work`, with progress and Cancel if it takes long. A failure is shown, and gives undefined. */
export async function attempt<Result>(
  label: string,
  work: (task: Required<Task>) => Promise<Result>,
): Promise<Result | undefined> {
  const controller = new AbortController();
  let fraction: number | undefined;
  const draw = () =>
    show(controller, <Progress label={label} fraction={fraction} onCancel={() => controller.abort()} />);
  const timer = setInterval(draw, PROGRESS_DELAY_MS);
  try {
    return await work({
      signal: controller.signal,
      onProgress: (done, total) => {
        fraction = done / total;
      },
    });
  } catch (error) {
    toastError(error);
    return undefined;
  } finally {
    clearInterval(timer);
    dismiss(controller);
  }
}

export function Toasts() {
  return (
    <section class="toasts" aria-label="Messages" aria-live="polite">
      {shown.value.slice(-MOST_SHOWN).map(({ key, content }) => (
        <div key={key} class="toast">
          {content}
        </div>
      ))}
    </section>
  );
}
