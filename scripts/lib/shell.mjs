// Paths and child processes for the scripts. Only Node's own modules: this runs before `npm install` has.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = resolve(fileURLToPath(new URL("../..", import.meta.url)));
export const DIST = resolve(ROOT, process.env.WEIGHTROOM_DIST ?? "dist");
export const GENERATED = join(ROOT, "web/generated");

export function fail(message) {
  console.error(message);
  process.exit(1);
}

export function announce(message) {
  console.error(`\n> ${message}`);
}

// On Windows, npm and npx are batch files, which only a shell starts.
const needsShell = (command) => process.platform === "win32" && /^np[mx]$/.test(command);

/** Shows the command's output, and ends this script if it fails. */
export function run(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, {
    cwd: ROOT,
    stdio: "inherit",
    shell: needsShell(command),
    ...options,
  });
  if (error) fail(`Could not start ${command}: ${error.message}`);
  if (status !== 0) fail(`Failed: ${command} ${args.join(" ")}`);
}

/** Runs a tool from node_modules. */
export const runTool = (name, args, options) => run("npx", ["--no", "--", name, ...args], options);

/** What the command prints, or undefined if it is missing or fails. */
export function output(command, args, { cwd = ROOT } = {}) {
  const { status, stdout } = spawnSync(command, args, { cwd, encoding: "utf8", maxBuffer: 1 << 28 });
  return status === 0 ? stdout.trim() : undefined;
}

function stampOf(inputs) {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(input).update("\0");
  return hash.digest("hex");
}

/** Whether `stampFile` says that its work was done for these very `inputs`. Contents count, since clones reset times. */
export const isFresh = (stampFile, inputs) =>
  existsSync(stampFile) && readFileSync(stampFile, "utf8") === stampOf(inputs);

export async function unlessFresh(stampFile, inputs, work) {
  if (isFresh(stampFile, inputs)) return;
  await work();
  writeFileSync(stampFile, stampOf(inputs));
}
