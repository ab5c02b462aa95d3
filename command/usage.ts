// What every subcommand has in common.
import { type ParseArgsConfig, parseArgs } from "node:util";

/** The command line is wrong. The exit status is then 2. */
export class Misuse extends Error {}

export interface Subcommand {
  help: string;
  /** Resolves with the exit status. */
  run(args: string[]): Promise<number>;
}

export const COMMON_OPTIONS = {
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export function parse<Options extends NonNullable<ParseArgsConfig["options"]>>(args: string[], options: Options) {
  try {
    return parseArgs({ args, options, allowPositionals: true, tokens: true });
  } catch (error) {
    // Node goes on with advice that is seldom the remedy.
    throw new Misuse((error as Error).message.replace(/\. To specify a positional.*/s, ".").replaceAll("\n", " "));
  }
}

export function oneOf<Value extends string>(flag: string, given: string, values: readonly Value[]): Value {
  if (values.includes(given as Value)) return given as Value;
  throw new Misuse(`--${flag} takes one of ${values.join(", ")}, not "${given}".`);
}
