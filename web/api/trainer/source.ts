// Reads a checkpoint's values for the trainer's worker, which has no file readers of its own.
import type { Checkpoint, ModelDescription, Task, Variable } from "../checkpoint/types";
import { discarded } from "../checkpoint/worker/garbage";
import { WeightroomError } from "../errors";

/** The largest model, with Adam's two slots for the most of it that can learn. */
const MAX_VALUES = 210_000_000;
/** A model can be described without the values of variables that are larger than this. */
const SMALL_VARIABLE = 4096;
/** Any other numeric type is quantised, and `read` gives its blocks as they are stored. */
const PLAIN_TYPE = /^(bool|(bf|[fiuc])\d.*)$/;

export interface Source extends Pick<Checkpoint, "name" | "format" | "metadata" | "values" | "nesting"> {
  /** `data` is absent for a variable that was not read. */
  variables: (Variable & { data?: Uint8Array })[];
  descriptions: ModelDescription[];
}

export function valueCount(shape: number[]): number {
  return shape.reduce((count, length) => count * length, 1);
}

async function readBytes(checkpoint: Checkpoint, variables: Variable[], task: Task) {
  const names = variables.map(({ name }) => name);
  const arrays = await checkpoint.readMany(names, task);
  return new Map(variables.map((variable, at) => [variable, arrays[at]]));
}

/** Lists every variable, and reads the numeric ones that are `wanted`. */
export async function readSource(
  checkpoint: Checkpoint,
  wanted: (variable: Variable) => boolean = () => true,
  task: Task = {},
): Promise<Source> {
  if (typeof checkpoint?.read !== "function") {
    throw new WeightroomError("invalid-argument", "That is not a checkpoint. Pass one from open() or library.load().");
  }
  const { name, format, metadata, values, nesting } = checkpoint;
  const chosen = new Set(checkpoint.variables.filter((variable) => variable.dtype !== "string" && wanted(variable)));
  if ([...chosen].reduce((sum, { shape }) => sum + valueCount(shape), 0) > MAX_VALUES) {
    throw new WeightroomError(
      "unsupported-model",
      `${name} has over ${MAX_VALUES / 1e6} million values, too many to train in a tab. Select a part of it.`,
    );
  }
  const plain = [...chosen].filter(({ dtype }) => PLAIN_TYPE.test(dtype));
  const quantised = [...chosen].filter(({ dtype }) => !PLAIN_TYPE.test(dtype));
  const stored = await readBytes(checkpoint, plain, task);
  const decoded = quantised.length > 0 ? await readBytes(await checkpoint.cast("f32"), quantised, task) : undefined;
  const variables = checkpoint.variables.map((variable): Source["variables"][number] => {
    if (decoded?.has(variable)) return { ...variable, dtype: "f32", data: decoded.get(variable) };
    return stored.has(variable) ? { ...variable, data: stored.get(variable) } : variable;
  });
  return { name, format, metadata, values, nesting, variables, descriptions: await checkpoint.descriptions() };
}

/** Lets go of the values, and has the browser free them soon. */
export function release(source: Source): void {
  const bytes = source.variables.reduce((sum, { data }) => sum + (data?.length ?? 0), 0);
  source.variables = [];
  discarded(bytes);
}

/** Enough of a checkpoint to tell what its model is. */
export function readListing(checkpoint: Checkpoint, task?: Task): Promise<Source> {
  return readSource(checkpoint, describesModel, task);
}

/** The same, of a source that has been read whole. */
export function listingOf(source: Source): Source {
  const listed = ({ data, ...variable }: Source["variables"][number]) =>
    data && describesModel(variable) ? { ...variable, data } : variable;
  return { ...source, variables: source.variables.map(listed) };
}

function describesModel({ shape, role }: Variable): boolean {
  return role !== "slot" && valueCount(shape) <= SMALL_VARIABLE;
}
