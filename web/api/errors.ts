/** Every failure of the public module: a stable `code`, and a message with the cause and the remedy. */
export class WeightroomError extends Error {
  override name = "WeightroomError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** An error as plain data. Rust throws this, and it survives `postMessage`, which drops an Error's `code`. */
export interface Failure {
  code: string;
  message: string;
}

/** Anything without a code of ours, such as a wasm trap, is `internal`. */
export function toFailure(thrown: unknown): Failure {
  const { code, message } = Object(thrown) as Partial<Record<keyof Failure, unknown>>;
  return {
    code: typeof code === "string" ? code : "internal",
    message: typeof message === "string" ? message : String(thrown),
  };
}

export function toError(thrown: unknown): WeightroomError {
  const { code, message } = toFailure(thrown);
  return thrown instanceof WeightroomError ? thrown : new WeightroomError(code, message);
}
