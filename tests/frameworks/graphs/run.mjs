// Has ONNX, PyTorch and TensorFlow write graphs with their own results, and repeats each with the native engine.
// Usage: node tests/frameworks/graphs/run.mjs [make_onnx_nodes|make_onnx|make_tensorflow]...
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { announce, fail, ROOT, run } from "../../../scripts/lib/shell.mjs";
import { pythonFor } from "../environments.mjs";

const CHECKER = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/examples/check_graphs");
const GENERATORS = { make_onnx_nodes: "pytorch", make_onnx: "pytorch", make_tensorflow: "tensorflow" };

/** The refusals that docs/operators.md gives as limits. */
const LIMITS = [
  /works across the examples/,
  /only 1D and 2D windows/,
  /has an output, "\w+", that cannot be computed/,
  /Attention with (a cache|the attribute "\w+_window_size")/,
  /LSTM with the option "peepholes"/,
  /Resize with the (mode "cubic"|coordinate transformation|option "antialias"|aspect ratio policy)/,
  /GatherND with the option "batch_dims"|ScatterND with the reduction/,
  /has the equation "[^"]*ii/,
  /not one constant|not a constant|not constants|only for constants|branch that depends on the input/,
  /not plain numbers|holds NaN|empty|more than 6 axes|uses the operator Scan/,
  /(does not depend on the|depends on no) input/,
];
/** ONNX does not define the first. Its tests of the others take or give sequences, which no model here does. */
const UNTESTED = ["Erfc", "SplitToSequence", "SequenceAt"];

function check(folder) {
  const lines = execFileSync(CHECKER, readdirSync(folder), { cwd: folder, encoding: "utf8", maxBuffer: 1 << 26 });
  return lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

function operatorsNeverPassed(results) {
  const docs = readFileSync(join(ROOT, "docs/operators.md"), "utf8");
  const rows = docs.split("\n## ONNX operators\n")[1].split("\n## ")[0].match(/^\|.*/gm).join("");
  const passed = results.filter(({ verdict }) => verdict === "passed").map((result) => result.case.split(".")[0]);
  const listed = [...rows.matchAll(/`(\w+)`/g)].map(([, name]) => name);
  return listed.filter((name) => !passed.includes(name) && !UNTESTED.includes(name));
}

run("cargo", ["build", "--workspace", "--example", "check_graphs"]);
const faults = [];
for (const generator of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GENERATORS)) {
  const folder = join(ROOT, "test-results/graphs", generator);
  announce(`Running ${generator}.py`);
  rmSync(folder, { recursive: true, force: true });
  const env = { ...process.env, TF_CPP_MIN_LOG_LEVEL: "2" };
  run(await pythonFor(GENERATORS[generator]), ["-B", `${generator}.py`, folder], { cwd: import.meta.dirname, env });

  const results = check(folder);
  const isNodeTest = generator === "make_onnx_nodes";
  const isLimit = ({ verdict, reason }) => isNodeTest && verdict === "refused" && LIMITS.some((it) => it.test(reason));
  const others = results.filter(({ verdict }) => verdict !== "passed");
  const failed = others.filter((result) => !isLimit(result));
  const refused = others.length - failed.length;
  console.log(
    `${results.length - others.length} passed, ${refused} refused for a stated limit, ${failed.length} failed.`,
  );
  faults.push(...failed.map((result) => `${result.case}: ${result.reason}`));
  if (isNodeTest) faults.push(...operatorsNeverPassed(results).map((name) => `${name} passes no test.`));
}
if (faults.length > 0) fail(faults.join("\n"));
