import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

/** Fills a view that has nothing to show yet, and says what would. */
export function Placeholder({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="placeholder">
      <Icon name={icon} size={28} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}
