// `npm test`: builds, then runs the Rust tests and the browser tests. With arguments, only those browser tests.
import { findChromium } from "../tests/browser/support/chromium.mjs";
import { announce, fail, run, runTool } from "./lib/shell.mjs";

try {
  findChromium();
} catch (error) {
  fail(error.message);
}
const filters = process.argv.slice(2);
run(process.execPath, ["scripts/build.mjs"]);
if (filters.length === 0) {
  announce("Rust tests");
  run("cargo", ["test", "--workspace"]);
}
announce("Browser tests");
runTool("playwright", ["test", ...filters]);
