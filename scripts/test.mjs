// `npm test`: runs the Rust tests, builds, and runs the browser tests. With arguments, only those browser tests.
import { findChromium } from "../tests/browser/support/chromium.mjs";
import { announce, fail, run, runTool } from "./lib/shell.mjs";

try {
  findChromium();
} catch (error) {
  fail(error.message);
}
const filters = process.argv.slice(2);
if (filters.length === 0) {
  // These need no burn, so a cold clone sees results long before the rest is built.
  const quick = ["weightroom-core", "weightroom-values", "weightroom-checkpoint"];
  announce("Rust tests of the viewer");
  run("cargo", ["test", ...quick.flatMap((name) => ["-p", name])]);
  announce("Rust tests of the trainer");
  run("cargo", ["test", "--workspace", ...quick.flatMap((name) => ["--exclude", name])]);
}
run(process.execPath, ["scripts/build.mjs"]);
announce("Browser tests");
runTool("playwright", ["test", ...filters]);
