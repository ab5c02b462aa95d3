// The `weightroom export` command that repeats what was done by clicking. command/export reads these flags.
import {
  average,
  type Checkpoint,
  type ExportFormat,
  type ExportOptions,
  type ExportPlan,
  merge,
  type Recipe,
  type Variable,
} from "../../api";
import { type Origin, originOf } from "../state";
import { wantsLabels } from "./export-choices";

/** So that the command never aims at its own source. */
const OUTPUT_FOLDER = "exported";
const MOST_FILES_NAMED = 6;
const LINE_WIDTH = 88;
const RENAME_FLAGS = { prefix: "rename", regex: "rename-regex", exact: "rename-exact" };

export interface Repetition {
  /** A path, or a flag with its value. All are quoted for the shell. */
  words: string[];
  /** What those words give. */
  checkpoint: Checkpoint;
  isJoined: boolean;
}

/** For a POSIX shell. Control characters are written out, so that pasting the text cannot act on a terminal. */
function quoted(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  if (!/[\p{Cc}\p{Bidi_Control}]/u.test(text)) return `'${text.replaceAll("'", "'\\''")}'`;
  const asBytes = (character: string) =>
    Array.from(new TextEncoder().encode(character), (byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
  return `$'${text.replace(/[\p{Cc}\p{Bidi_Control}'\\]/gu, asBytes)}'`;
}

const flag = (name: string, value: string) => `--${name}${value.startsWith("-") ? "=" : " "}${quoted(value)}`;
const pair = (left: string, right: string) => `${left}=${right.replaceAll("=", "\\=")}`;

function pathsOf({ files, links }: Checkpoint): string[] {
  const remote = links.find(({ url }) => !url.startsWith(new URL("./files/", location.href).href));
  // The command follows a link to its shards, as the page did.
  if (remote) return [remote.url];
  return [...files.map((file) => file.webkitRelativePath || file.name), ...links.map(({ path }) => path)];
}

function sourceWords({ checkpoint, batch }: Origin): string[] {
  const paths = pathsOf(checkpoint);
  const folder = paths[0]?.match(/^[^/]+\//)?.[0];
  const isWholeFolder = folder && batch.length === 1 && paths.every((path) => path.startsWith(folder));
  const named = isWholeFolder && paths.length > MOST_FILES_NAMED ? [folder] : paths;
  const words = named.map((path) => quoted(path.startsWith("-") ? `./${path}` : path));
  const inSameArchive = batch.filter((other) => String(pathsOf(other)) === String(paths));
  if (inSameArchive.length > 1) words.push(`--checkpoint ${inSameArchive.indexOf(checkpoint) + 1}`);
  return words;
}

/** Each start of a name that ends with a separator, the shortest first. */
function scopesOf(name: string): string[] {
  return Array.from(name.matchAll(/[/.]/g), ({ index }) => name.slice(0, index + 1));
}

/** Patterns for exactly these variables. A glob ignores case, and matches labels too. */
function patternsFor(names: string[], variables: Variable[]): string[] {
  const chosen = new Set(names);
  const others = variables.filter(({ name }) => !chosen.has(name));
  const shared = new Set(
    others.flatMap(({ name, label = "" }) => [name, label].flatMap((it) => scopesOf(it.toLowerCase()))),
  );
  const groups = new Map<string, string[]>();
  for (const name of chosen) {
    const scope = scopesOf(name).find((start) => !/[*?]/.test(start) && !shared.has(start.toLowerCase()));
    const pattern = scope === undefined ? name : `${scope}*`;
    const group = groups.get(pattern) ?? [];
    group.push(name);
    groups.set(pattern, group);
  }
  return [...groups].flatMap(([pattern, group]) => (group.length > 1 ? pattern : group));
}

/** The edit is made again, since the words for the next depend on what it gives. */
async function repeatEdit(recipe: Extract<Recipe, { of: Recipe }>, before: Checkpoint) {
  const flagsFor = (name: string, names: string[]) => patternsFor(names, before.variables).map((it) => flag(name, it));
  switch (recipe.step) {
    case "select":
    case "remove":
      return { words: flagsFor(recipe.step, recipe.names), checkpoint: await before[recipe.step](recipe.names) };
    case "strip":
      return { words: ["--strip"], checkpoint: await before.strip() };
    case "bareStateDict": {
      const words = [recipe.prefix === undefined ? "--bare" : flag("bare-prefix", recipe.prefix)];
      return { words, checkpoint: await before.bareStateDict(recipe.prefix) };
    }
    case "rename": {
      const { syntax, from, to, names, only = [] } = recipe.rule;
      const words = flagsFor("only", only);
      if (names !== "labels" && before.variables.some(({ label }) => label)) words.push("--by-keys");
      words.push(flag(RENAME_FLAGS[syntax], pair(from, to)));
      return { words, checkpoint: await before.rename(recipe.rule) };
    }
    case "cast": {
      const words = [flag(recipe.options.keepOptimizerState ? "cast" : "cast-all", recipe.dtype)];
      return { words, checkpoint: await before.cast(recipe.dtype, recipe.options) };
    }
  }
}

function joiningWords(recipe: Extract<Recipe, { parts: Recipe[] }>): string[] {
  if (recipe.step === "average") {
    const { weights } = recipe.options;
    return weights ? ["--average", flag("weights", weights.join(","))] : ["--average"];
  }
  const { scopes = [], keep = {}, onCollision } = recipe.options;
  const words = ["--merge"];
  if (scopes.some(Boolean)) words.push(...recipe.parts.map((_, part) => flag("scope", scopes[part] ?? "")));
  if (onCollision) words.push(flag("on-collision", onCollision));
  const kept = Object.entries(keep).map(([name, part]) => pair(name, part === "both" ? part : String(part + 1)));
  return [...words, ...kept.map((choice) => flag("keep", choice))];
}

async function repeatJoin(recipe: Extract<Recipe, { parts: Recipe[] }>): Promise<Repetition | undefined> {
  const parts: Repetition[] = [];
  for (const part of recipe.parts) {
    const repetition = await repeat(part);
    if (!repetition || repetition.isJoined) return undefined;
    parts.push(repetition);
  }
  const checkpoints = parts.map(({ checkpoint }) => checkpoint);
  const joining = recipe.step === "merge" ? merge(checkpoints, recipe.options) : average(checkpoints, recipe.options);
  const words = parts.flatMap((part, at) => (at === 0 ? part.words : ["--and", ...part.words]));
  return { words: [...words, ...joiningWords(recipe)], checkpoint: await joining, isJoined: true };
}

/** Nothing where a source is no file, as with a run in the library, or where a merge is a part of another. */
export async function repeat(recipe: Recipe): Promise<Repetition | undefined> {
  if (recipe.step === "open") {
    const origin = originOf(recipe);
    return origin && { words: sourceWords(origin), checkpoint: origin.checkpoint, isJoined: false };
  }
  if ("parts" in recipe) return repeatJoin(recipe);
  // Patterns in a row add up, so of two selections only the second, which is the narrower, is written.
  const isNarrowing = recipe.step === "select" && recipe.of.step === "select";
  if (isNarrowing && "of" in recipe.of) return repeat({ ...recipe, of: recipe.of.of });
  const before = await repeat(recipe.of);
  if (!before) return undefined;
  const { words, checkpoint } = await repeatEdit(recipe, before.checkpoint);
  return { ...before, words: [...before.words, ...words], checkpoint };
}

function wrapped(words: string[]): string {
  const lines = ["weightroom export"];
  for (const word of words) {
    const last = lines.at(-1) as string;
    if (last.length + word.length < LINE_WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(`  ${word}`);
  }
  return lines.join(" \\\n");
}

/** Nothing for the exports of a run that only the page can write. */
export function commandLine(
  { words, checkpoint }: Repetition,
  format: ExportFormat,
  options: ExportOptions,
  { files, canNest, canLabel }: ExportPlan,
): string | undefined {
  if (options.module || (format === "onnx" && "weightroom.model" in checkpoint.metadata)) return undefined;
  const choices = [`--format ${format}`];
  const usualNames = wantsLabels(checkpoint, format) ? "labels" : "keys";
  if (canLabel && options.names !== usualNames) choices.push(`--names ${options.names}`);
  if (canNest && !options.nested) choices.push("--flat");
  if (options.bundle) choices.push(`--bundle ${options.bundle}`);
  const main = files.length === 1 ? files[0] : files.find(({ name }) => /\.(index|json|onnx)$/.test(name));
  return wrapped([...words, ...choices, `-o ${quoted(`${OUTPUT_FOLDER}/${main?.name ?? ""}`)}`]);
}
