// Buttons.
import type { ComponentProps } from "preact";
import { formatCount } from "./format";
import { Icon, type IconName } from "./Icon";

export interface ButtonProps extends Omit<ComponentProps<"button">, "class" | "size" | "icon"> {
  variant?: "primary" | "quiet" | "danger";
  size?: "small" | "large";
  icon?: IconName;
  class?: string;
}

export function Button({ variant, size, icon, class: extra, children, ...rest }: ButtonProps) {
  return (
    <button type="button" class={["button", variant, size, extra].filter(Boolean).join(" ")} {...rest}>
      {icon && <Icon name={icon} size={size === "small" ? 14 : 15} />}
      {children}
    </button>
  );
}

/** `label` is its accessible name and its tooltip. */
export function IconButton({ label, class: extra = "", ...rest }: ButtonProps & { icon: IconName; label: string }) {
  return <Button variant="quiet" class={`icon-only ${extra}`} aria-label={label} title={label} {...rest} />;
}

/** A filter that is on or off, with how many it would show. */
export function Chip(props: { label: string; count: number; isOn: boolean; onToggle: () => void }) {
  return (
    <Button size="small" class="chip" aria-pressed={props.isOn} onClick={props.onToggle}>
      {props.label} <span class="chip-count">{formatCount(props.count)}</span>
    </Button>
  );
}
