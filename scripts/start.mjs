// `npm start`: serves the viewer as soon as it is built, and adds each engine to the site when that is.
// Its arguments go to the `weightroom` command.
import { spawn } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";
import { needPackages } from "./lib/setup.mjs";
import { announce, ROOT } from "./lib/shell.mjs";
import { buildSite, STEPS } from "./lib/steps.mjs";
import { wasmIsFresh } from "./lib/wasm.mjs";

const ENGINES = ["trainer-cpu", "inspector", "trainer-gpu"];

async function build(name) {
  const [what, work] = STEPS[name];
  announce(`Building ${what}`);
  await work();
}

needPackages();
await build("viewer");
await build("mnist");
const pending = ENGINES.filter((name) => !wasmIsFresh(name));
buildSite(pending);

const server = spawn(process.execPath, ["bin/weightroom.mjs", ...process.argv.slice(2)], {
  cwd: ROOT,
  stdio: "inherit",
});
server.on("exit", (status) => process.exit(status ?? 1));
process.on("exit", () => server.kill());
// Building blocks this script, so the server first has a moment to print its address, or to fail.
await pause(1000);

for (const [index, name] of pending.entries()) {
  await build(name);
  buildSite(pending.slice(index + 1), true);
  announce("That is ready. Reload the page to use it.");
}
await build("types");
await build("licenses");
