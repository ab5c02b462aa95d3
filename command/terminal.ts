// What the command prints. Names come from files, so all text has its control characters escaped on the way out.
import { clearLine, cursorTo } from "node:readline";
import type { Task } from "../web/api/checkpoint/types";

/** Those that move the cursor, start an escape sequence, break a line or reorder the text. */
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const PROGRESS_EVERY_MS = 250;
/** A longer cell sticks out of its column, rather than push the whole column along. */
const WIDEST_COLUMN = 80;

export function escaped(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function print(...lines: string[]): void {
  printLines(lines);
}

function printLines(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${escaped(line)}\n`).join(""));
}

/** To standard error, which keeps it out of a pipe. */
export function remark(message: string): void {
  process.stderr.write(`weightroom: ${escaped(message)}\n`);
}

/** An escape of this form means the same in JSON. */
export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, null, 2).split("\n"));
}

export interface Column<Item> {
  title: string;
  cell(item: Item): string | undefined;
  isNumber?: boolean;
}

/** A column that is empty throughout is left out. */
export function printTable<Item>(columns: Column<Item>[], items: Item[]): void {
  const shown = columns.flatMap(({ title, cell, isNumber }) => {
    const cells = items.map((item) => escaped(cell(item) ?? ""));
    if (cells.every((text) => text === "")) return [];
    const longest = cells.reduce((most, text) => Math.max(most, text.length), title.length);
    const width = Math.min(longest, WIDEST_COLUMN);
    return [[title, ...cells].map((text) => (isNumber ? text.padStart(width) : text.padEnd(width)))];
  });
  const lineAt = (row: number) => shown.map((cells) => cells[row]).join("  ");
  printLines((shown[0] ?? []).map((_, row) => lineAt(row).trimEnd()));
}

/** Shows how far long work has come, if standard error is a terminal. */
export async function withProgress<Result>(label: string, work: (task: Task) => Promise<Result>): Promise<Result> {
  const terminal = process.stderr;
  if (!terminal.isTTY) return work({});
  let percent = "";
  const draw = (text: string) => {
    cursorTo(terminal, 0);
    terminal.write(text);
    clearLine(terminal, 1);
  };
  // A line that wraps could not be drawn over.
  const fitted = escaped(label).slice(0, Math.max(10, (terminal.columns || 80) - 10));
  const timer = setInterval(() => draw(`${fitted}… ${percent}`), PROGRESS_EVERY_MS);
  try {
    return await work({
      onProgress: (done, total) => {
        percent = total > 0 ? `${Math.floor((100 * done) / total)}%` : "";
      },
    });
  } finally {
    clearInterval(timer);
    draw("");
  }
}
