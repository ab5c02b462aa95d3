// Applies the edits of a command line.
import type { Checkpoint, FloatType, RenameRule } from "../../web/api/checkpoint/types";
import { withProgress } from "../terminal";
import { Misuse, oneOf } from "../usage";
import { type Edit, splitPair } from "./flags";

const FLOAT_TYPES: FloatType[] = ["f32", "f16", "bf16"];
const SYNTAXES = { rename: "prefix", "rename-regex": "regex", "rename-exact": "exact" } as const;

/** The keys of the variables that any of the patterns stands for. */
async function matching(checkpoint: Checkpoint, flag: string, patterns: string[]): Promise<string[]> {
  const { variables } = checkpoint;
  const keys = new Map([
    ...variables.map(({ name, label = name }) => [label, name] as const),
    ...variables.map(({ name }) => [name, name] as const),
  ]);
  const found = new Set<string>();
  for (const pattern of patterns) {
    const key = keys.get(pattern);
    if (key !== undefined) {
      found.add(key);
      continue;
    }
    // An unset variable in a script gives an empty pattern, which would match everything.
    const { rows } = pattern === "" ? { rows: [] } : await checkpoint.list({ filter: pattern, flat: true });
    if (rows.length === 0) throw new Misuse(`--${flag} "${pattern}" matches no variable. "weightroom ls" lists them.`);
    for (const { variable = -1 } of rows) found.add(variables[variable]?.name as string);
  }
  return [...found];
}

/** By labels, as in the page, unless the rule changes only keys. */
async function renamed(checkpoint: Checkpoint, flag: keyof typeof SYNTAXES, text: string, modifiers: Edit[]) {
  const [from, to] = splitPair(flag, text);
  const patterns = modifiers.filter(({ flag }) => flag === "only").map(({ value }) => value);
  const only = patterns.length > 0 ? await matching(checkpoint, "only", patterns) : undefined;
  const isByKeys = modifiers.some(({ flag }) => flag === "by-keys");
  let refusal: string | undefined;
  for (const names of isByKeys ? (["keys"] as const) : (["labels", "keys"] as const)) {
    const rule: RenameRule = { syntax: SYNTAXES[flag], from, to, names, only };
    const { changes, error } = await checkpoint.previewRename(rule);
    if (changes.length > 0) return checkpoint.rename(rule);
    refusal ??= error;
  }
  throw new Misuse(refusal ?? `--${flag} "${text}" changes no name. "weightroom ls" lists them.`);
}

async function cast(checkpoint: Checkpoint, { flag, value }: Edit, warnings: string[]): Promise<Checkpoint> {
  const dtype = oneOf(flag, value, FLOAT_TYPES);
  const options = { keepOptimizerState: flag === "cast" };
  const { warning } = await withProgress("Counting what the cast would lose", (task) =>
    checkpoint.previewCast(dtype, { ...options, ...task }),
  );
  if (warning) warnings.push(warning);
  return checkpoint.cast(dtype, options);
}

/** Adds to `warnings` whatever is lost on the way. */
export async function applyEdits(source: Checkpoint, edits: Edit[], warnings: string[]): Promise<Checkpoint> {
  let checkpoint = source;
  /** Patterns of the same flag in a row make one edit. */
  let patterns: string[] = [];
  /** For the next rename. */
  let modifiers: Edit[] = [];
  for (const [at, edit] of edits.entries()) {
    const { flag, value } = edit;
    switch (flag) {
      case "select":
      case "remove":
        patterns.push(value);
        if (edits[at + 1]?.flag === flag) break;
        checkpoint = await checkpoint[flag](await matching(checkpoint, flag, patterns));
        patterns = [];
        break;
      case "strip":
        checkpoint = await checkpoint.strip();
        break;
      case "bare":
      case "bare-prefix":
        checkpoint = await checkpoint.bareStateDict(flag === "bare" ? undefined : value);
        break;
      case "only":
      case "by-keys":
        modifiers.push(edit);
        break;
      case "rename":
      case "rename-regex":
      case "rename-exact":
        checkpoint = await renamed(checkpoint, flag, value, modifiers);
        modifiers = [];
        break;
      case "cast":
      case "cast-all":
        checkpoint = await cast(checkpoint, edit, warnings);
        break;
    }
  }
  if (modifiers[0]) throw new Misuse(`--${modifiers[0].flag} goes before the rename that it is for.`);
  return checkpoint;
}
