// Badges, notices and progress bars.
import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { Icon } from "./Icon";

export type Tone = "info" | "good" | "warn" | "bad";

export function Badge({ tone, title, children }: { tone?: Tone; title?: string; children: ComponentChildren }) {
  return (
    <span class="badge" data-tone={tone ?? "plain"} title={title}>
      {children}
    </span>
  );
}

interface NoticeProps {
  tone?: Tone;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Notice({ tone = "info", actions, children }: NoticeProps) {
  return (
    <div class="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <div class="notice-text">
        <Icon name={tone} />
        <div class="grow">{children}</div>
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

/** `fraction` runs from 0 to 1; without it the bar only shows that work is going on. */
export function Progress({ label, fraction, onCancel }: { label: string; fraction?: number; onCancel?: () => void }) {
  const known = fraction !== undefined && Number.isFinite(fraction);
  return (
    <div class="progress">
      <span class="truncate">{label}</span>
      {known ? <progress key="known" aria-label={label} value={fraction} /> : <progress aria-label={label} />}
      {known && <span class="muted small number">{Math.floor(fraction * 100)}%</span>}
      {onCancel && (
        <Button size="small" onClick={onCancel}>
          Cancel
        </Button>
      )}
    </div>
  );
}
