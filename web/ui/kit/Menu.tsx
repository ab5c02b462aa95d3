// A button that opens a list of actions.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, type ButtonProps, IconButton } from "./Button";
import type { IconName } from "./Icon";

export interface MenuItem {
  label: string;
  icon?: IconName;
  danger?: boolean;
  disabled?: boolean;
  onSelect: () => void;
}

interface MenuProps extends Pick<ButtonProps, "icon" | "variant" | "size"> {
  label: string;
  items: (MenuItem | false | undefined)[];
  /** The button's text. Without it, the button is an icon named by `label`. */
  children?: ComponentChildren;
}

const MARGIN = 8;

function place(menu: HTMLElement, button: Element): void {
  const anchor = button.getBoundingClientRect();
  const fitsBelow = anchor.bottom + menu.offsetHeight + MARGIN <= innerHeight;
  menu.style.top = `${Math.max(MARGIN, fitsBelow ? anchor.bottom + 4 : anchor.top - menu.offsetHeight - 4)}px`;
  menu.style.left = `${Math.max(MARGIN, Math.min(anchor.left, innerWidth - menu.offsetWidth - MARGIN))}px`;
}

export function Menu({ label, items, children, icon, ...look }: MenuProps) {
  const id = useId();
  const menu = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  const buttons = () => [...(menu.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];

  useLayoutEffect(() => {
    if (!open || !menu.current?.previousElementSibling) return;
    place(menu.current, menu.current.previousElementSibling);
    buttons()[0]?.focus();
  }, [open]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Tab") return menu.current?.hidePopover();
    const all = buttons();
    const at = all.indexOf(document.activeElement as HTMLElement);
    const next = { ArrowDown: (at + 1) % all.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    all.at(next)?.focus();
  };

  const trigger = { popovertarget: id, "aria-haspopup": "menu", "aria-expanded": open, ...look } as const;
  return (
    <>
      {children ? (
        <Button icon={icon} {...trigger}>
          {children}
        </Button>
      ) : (
        <IconButton icon={icon ?? "more"} label={label} {...trigger} />
      )}
      <div
        ref={menu}
        id={id}
        class="menu"
        popover="auto"
        role="menu"
        aria-label={label}
        hidden={!open}
        onToggle={(event) => setOpen(event.newState === "open")}
        onKeyDown={onKeyDown}
      >
        {open &&
          items.map(
            (item) =>
              item && (
                <Button
                  key={item.label}
                  role="menuitem"
                  variant="quiet"
                  class={item.danger ? "danger" : undefined}
                  icon={item.icon}
                  disabled={item.disabled}
                  onClick={() => {
                    menu.current?.hidePopover();
                    item.onSelect();
                  }}
                >
                  {item.label}
                </Button>
              ),
          )}
      </div>
    </>
  );
}
