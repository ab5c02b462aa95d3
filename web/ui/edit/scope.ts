// A scope is a whole part of a name, so the page ends it with a separator if the user has not.
import type { Checkpoint } from "../../api";

const ENDS_WITH_SEPARATOR = /[/._:-]$/;

export const isScope = (text: string): boolean => text === "" || ENDS_WITH_SEPARATOR.test(text);

/** A dot where the checkpoint's own names use only dots, as PyTorch's do, and otherwise a slash. */
export function separatorOf({ variables }: Checkpoint): string {
  const uses = (separator: string) => variables.some(({ name }) => name.includes(separator));
  return uses(".") && !uses("/") ? "." : "/";
}

export const asScope = (text: string, separator: string): string => (isScope(text) ? text : text + separator);
