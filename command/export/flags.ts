// The command line of `weightroom export`. Its edits apply in the order in which they are written.
import { CHECKPOINT_OPTION } from "../inputs";
import { COMMON_OPTIONS, Misuse, parse } from "../usage";

export const HELP = `Usage: weightroom export PATH... -o OUT [EDIT...] [OPTION...]

Edits a checkpoint and writes it in any format, as the page's Export does. Several checkpoints are
merged, or with --average averaged, before the edits.

Edits, which apply in the order given:
  --select PATTERN        Keep only these variables. Repeat it to keep more.
  --remove PATTERN        Drop these variables, and their optimizer slots.
  --strip                 Drop the optimizer's state.
  --bare                  Take the model's state_dict out of a PyTorch training checkpoint.
  --bare-prefix PREFIX    The same, for the model whose names start with PREFIX.
  --rename OLD=NEW        Replace the start of each name. Slots follow their weight.
  --rename-regex OLD=NEW  Replace each match of a regular expression. $1 is its first group.
  --rename-exact OLD=NEW  Rename one variable.
  --only PATTERN          Limit the next rename to these variables.
  --by-keys               Make the next rename match the file's keys, and not the labels.
  --cast DTYPE            Cast to f32, f16 or bf16, leaving the optimizer's state as it is.
  --cast-all DTYPE        Cast the optimizer's state too.
A PATTERN is a variable's whole name, a glob such as 'encoder.*', or text that names contain.

Several checkpoints:
  --checkpoint NAME       Which one to use, where a path has several. A number counts from 1.
  --average               Average them. A single folder gives all of its checkpoints.
  --weights 1,2,...       Their weights in the average.
  --scope PREFIX          Put this before the names of a merged part. Give one for each part.
  --on-collision WHICH    Keep the first or the last of variables that have one name.
  --keep NAME=PART        For one such name: the number of the part to keep, or both.
  --and                   Start another part with edits of its own. --merge or --average then
                          joins the parts, and later edits apply to the result.

Output:
  -o, --output OUT        The file to write, or a folder if it ends in "/". A format that has
                          several files names them after OUT, or zips them if OUT ends in .zip.
  --format FORMAT         safetensors, pytorch, tf-bundle, keras, tfjs, onnx, npz, npy or csv.
                          By default, OUT's extension decides, or else the source's format.
  --names keys|labels     By default, keys for the source's own format and labels for any other.
  --flat                  For pytorch: one flat dictionary, without the source's nesting.
  --bundle plain|tf2      For tf-bundle: for Saver, or for tf.train.Checkpoint.
  --external-data         For onnx: put the weights in a file beside the model.
  -f, --force             Replace files that exist.
  --json                  Print { "format", "files": [{ path, bytes }], "warnings", "notes", ... }.
  -h, --help              Print this.

The exit status is 1 if nothing could be written, and 2 for misuse.`;

const [TEXT, TEXTS, SWITCH] = [{ type: "string" }, { type: "string", multiple: true }, { type: "boolean" }] as const;

const EDITS = {
  select: TEXT,
  remove: TEXT,
  strip: SWITCH,
  bare: SWITCH,
  "bare-prefix": TEXT,
  rename: TEXT,
  "rename-regex": TEXT,
  "rename-exact": TEXT,
  only: TEXT,
  "by-keys": SWITCH,
  cast: TEXT,
  "cast-all": TEXT,
};

const OPTIONS = {
  ...COMMON_OPTIONS,
  ...CHECKPOINT_OPTION,
  ...EDITS,
  and: SWITCH,
  merge: SWITCH,
  average: SWITCH,
  weights: TEXT,
  scope: TEXTS,
  "on-collision": TEXT,
  keep: TEXTS,
  output: { type: "string", short: "o" },
  format: TEXT,
  names: TEXT,
  flat: SWITCH,
  bundle: TEXT,
  "external-data": SWITCH,
  force: { type: "boolean", short: "f" },
} as const;

export interface Edit {
  flag: keyof typeof EDITS;
  value: string;
}

export interface Part {
  paths: string[];
  checkpoint?: string;
  edits: Edit[];
}

export type Flags = ReturnType<typeof parse<typeof OPTIONS>>["values"];

/** `edits` are for the result, once any parts have been joined. */
export function readFlags(args: string[]): { flags: Flags; parts: Part[]; edits: Edit[] } {
  const { values: flags, tokens } = parse(args, OPTIONS);
  let part: Part = { paths: [], edits: [] };
  const parts = [part];
  const edits: Edit[] = [];
  let isJoined = !flags.and;
  for (const token of tokens) {
    if (token.kind === "positional") part.paths.push(token.value);
    if (token.kind !== "option") continue;
    const { name, value = "" } = token;
    if (name === "and") {
      if (isJoined) throw new Misuse("--merge or --average comes after the last --and.");
      part = { paths: [], edits: [] };
      parts.push(part);
    }
    if (name === "checkpoint") part.checkpoint = value;
    if (name === "merge" || name === "average") isJoined = true;
    if (name in EDITS) (isJoined ? edits : part.edits).push({ flag: name as Edit["flag"], value });
  }
  return { flags, parts, edits };
}

/** At the last "=" that has no backslash before it, so that a regular expression may hold others. */
export function splitPair(flag: string, text: string): [string, string] {
  const [, left, right] = text.match(/^(.*)(?<!\\)=(.*)$/s) ?? [];
  if (left === undefined || right === undefined) throw new Misuse(`--${flag} needs an "=" in "${text}".`);
  return [left, right.replaceAll("\\=", "=")];
}
