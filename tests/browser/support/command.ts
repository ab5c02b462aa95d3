// Runs the `weightroom` command.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { serve } from "../../../bin/server.mjs";
import { ROOT } from "../../../scripts/lib/shell.mjs";
import { FIXTURES } from "./site.mjs";

export const COMMAND = join(ROOT, "bin/weightroom.mjs");

export const fixture = (path: string) => join(FIXTURES, "checkpoints", path);

export async function outcomeOf(child: ChildProcessWithoutNullStreams) {
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status, stdout, stderr };
}

export const weightroom = (...args: string[]) => outcomeOf(spawn(COMMAND, args));

/** What it prints with --json, once it has succeeded. */
export async function json(...args: string[]) {
  const { status, stdout, stderr } = await weightroom(...args, "--json");
  if (status !== 0) throw new Error(`Status ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

/** Runs `use` with the address that `weightroom PATH...` prints. */
export async function whileServing(paths: string[], use: (address: URL) => Promise<void>, command = COMMAND) {
  const probe = await serve({});
  await probe.close();
  const server = spawn(command, [...paths, "--port", new URL(probe.origin).port]);
  try {
    const [printed] = await Promise.race([once(server.stdout, "data"), once(server, "close")]);
    await use(new URL(String(printed).match(/http\S+/)?.[0] ?? "none printed"));
  } finally {
    server.kill();
  }
}
