// The page's colours, for canvases, which cannot use CSS variables.
import { signal } from "@preact/signals";

const query = matchMedia("(prefers-color-scheme: dark)");

/** Read it in a component, and list it among an effect's inputs, to draw again when the theme changes. */
export const isDark = signal(query.matches);
query.addEventListener("change", () => {
  isDark.value = query.matches;
});

/** A token of styles/tokens.css, such as "--accent". */
export function cssColour(token: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(token).trim();
}
