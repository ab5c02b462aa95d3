// Reads a checkpoint's values for the trainer's worker, which has no file readers of its own.
import type { Checkpoint, ModelDescription, Task, Variable } from "../checkpoint/types";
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
  const variables: Source["variables"] = [];
  let dequantised: Checkpoint | undefined;
  for (const variable of checkpoint.variables) {
    if (!chosen.has(variable)) variables.push(variable);
    else if (PLAIN_TYPE.test(variable.dtype))
      variables.push({ ...variable, data: await checkpoint.read(variable.name, task) });
    else {
      dequantised ??= await checkpoint.cast("f32");
      variables.push({ ...variable, dtype: "f32", data: await dequantised.read(variable.name, task) });
    }
  }
  return { name, format, metadata, values, nesting, variables, descriptions: await checkpoint.descriptions() };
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
