// `npm run lint`: formatters, linters and type checks for Rust, TypeScript and Python.
import { WASM_TARGET } from "./lib/setup.mjs";
import { announce, fail, output, run, runTool } from "./lib/shell.mjs";

if (!output("ruff", ["--version"])) fail('The Python files are linted with ruff: install it with "pip install ruff".');

announce("Formatting, Biome and ruff");
// TypeScript imports the generated bindings.
run(process.execPath, ["scripts/build.mjs", "viewer", "trainer-cpu", "inspector", "trainer-gpu", "mnist"]);
run("cargo", ["fmt", "--all", "--check"]);
runTool("biome", ["ci", "--error-on-warnings"]);
run("ruff", ["check"]);
run("ruff", ["format", "--check"]);

announce("TypeScript");
run(process.execPath, ["scripts/types.mjs", "--check"]);
runTool("tsc", []);
runTool("tsc", ["-p", "tests"]);

announce("Clippy");
const clippy = (...args) => run("cargo", ["clippy", ...args, "--", "-D", "warnings"]);
clippy("--workspace", "--all-targets");
clippy("--target", WASM_TARGET, "-p", "weightroom-viewer", "-p", "weightroom-trainer", "--features", "webgpu");
