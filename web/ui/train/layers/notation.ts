// How the options of a layer are written in a text field, and read back.
import type { LayerField } from "../../../api";

export interface Notation {
  write(value: unknown): string;
  /** `undefined` if the text cannot be read. */
  read(text: string): unknown;
  /** What to type, for when it cannot. */
  example: string;
}

function numbers(text: string): number[] | undefined {
  const values = text
    .split(/[\s,x×]+/)
    .filter(Boolean)
    .map(Number);
  return values.every(Number.isFinite) ? values : undefined;
}

function wholes(text: string, ...counts: number[]): number[] | undefined {
  const values = numbers(text);
  return values?.every(Number.isSafeInteger) && counts.includes(values.length) ? values : undefined;
}

function extent(text: string): number | number[] | undefined {
  const values = wholes(text, 1, 2);
  return values?.length === 1 ? values[0] : values;
}

const list = (value: unknown): string => [value].flat().join(", ");

function padding(choices: string[]): Notation {
  return {
    example: `1, or ${choices.join(" or ")}, or before and after as 0; 1`,
    write(value) {
      const isUneven = typeof value === "object" && value !== null && "before" in value && "after" in value;
      return isUneven ? `${list(value.before)}; ${list(value.after)}` : list(value);
    },
    read(text) {
      if (choices.includes(text)) return text;
      const [before, after, ...rest] = text.split(";").map(extent);
      if (!text.includes(";")) return before;
      return before === undefined || after === undefined || rest.length > 0 ? undefined : { before, after };
    },
  };
}

const PAIRS: Notation = {
  example: "Such as 1, 1; 2, 0",
  write: (value) => (value as number[][]).map(list).join("; "),
  read(text) {
    const pairs = text.split(";").map((pair) => wholes(pair, 2));
    return pairs.includes(undefined) ? undefined : pairs;
  },
};

/** Which variables come from elsewhere. */
export const TIES: Notation = {
  example: "Such as weight = fc1.weight",
  write: (value) =>
    Object.entries(value as Record<string, string>)
      .map((tie) => tie.join(" = "))
      .join("; "),
  read(text) {
    const ties = text.split(";").map((tie) => tie.split("=").map((side) => side.trim()));
    return ties.every((sides) => sides.length === 2 && !sides.includes("")) ? Object.fromEntries(ties) : undefined;
  },
};

export function notationOf({ kind, choices }: LayerField): Notation {
  switch (kind) {
    case "whole":
      return { example: "A whole number", write: list, read: (text) => wholes(text, 1)?.[0] };
    case "real":
      return { example: "A number", write: list, read: (text) => (Number.isFinite(+text) ? +text : undefined) };
    case "extent":
      return { example: "3, or 3, 5", write: list, read: extent };
    case "padding":
      return padding(choices);
    case "list":
      return { example: "Such as 4, 8", write: list, read: numbers };
    case "pairs":
      return PAIRS;
    case "flag":
    case "choice":
    case "text":
      return { example: "Some text", write: String, read: (text) => text };
  }
}
