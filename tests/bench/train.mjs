// Training speed beside native PyTorch, TensorFlow.js and jax-js. docs/benchmarks.md has the method.
// Usage: node tests/bench/train.mjs [cpu] [webgpu] [best] [page] [size] [--workloads a,b] [--seconds N]
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { DIST, fail, output, run } from "../../scripts/lib/shell.mjs";
import { pageOverhead } from "./training/page-overhead.mjs";
import { bestAccuracy } from "./training/runs.mjs";
import { browserSide, HERE, PYTHON, pytorchSide, takeTurns } from "./training/sides.mjs";

const WORKLOADS = JSON.parse(readFileSync(join(HERE, "workloads.json"), "utf8"));
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    workloads: { type: "string", default: Object.keys(WORKLOADS).join() },
    seconds: { type: "string", default: "1" },
  },
});
const seconds = Number(options.seconds);
const rounded = (value) => Number(value.toPrecision(3));

/** Prints a table for each workload, with a row for each contender. The first contender is ours. */
async function compare(contendersFor, moreColumns = async () => []) {
  if (!existsSync(join(HERE, "node_modules"))) run("npm", ["install"], { cwd: HERE });
  for (const name of options.workloads.split(",")) {
    const workload = WORKLOADS[name];
    const contenders = contendersFor(workload);
    const sides = [];
    for (const contender of contenders) {
      sides.push(contender === "pytorch" ? pytorchSide(workload) : await browserSide(contender, workload));
    }
    const [speeds, more] = [await takeTurns(sides, seconds), await moreColumns(sides)];
    const row = ({ seconds, ratio }, i) => [
      contenders[i],
      { "images/s": rounded(workload.batch / seconds), "ours, times faster": rounded(ratio), ...more[i] },
    ];
    console.log(name);
    console.table(Object.fromEntries(speeds.map(row)));
    for (const side of sides) await side.close();
  }
}

async function cpu() {
  const hasTorch = output(PYTHON, ["-c", "import torch"]) !== undefined;
  if (!hasTorch) console.log("PyTorch is left out: set TORCH_PYTHON to a Python that has it.");
  // TensorFlow.js cannot train convolutions in its wasm backend.
  const tfjs = ({ convs }) => (convs.length ? "tfjs/cpu" : "tfjs/wasm");
  await compare((workload) => ["weightroom/cpu", ...(hasTorch ? ["pytorch"] : []), "jax-js/wasm", tfjs(workload)]);
}

async function hostCosts(sides) {
  const dispatches = [];
  for (const side of sides) {
    await side.dropDispatches();
    await side.time(16);
    dispatches.push((await side.dropDispatches()) / 16);
  }
  return (await takeTurns(sides, seconds)).map(({ seconds, ratio }, i) => ({
    dispatches: dispatches[i],
    "host ms": rounded(seconds * 1000),
    "our host time, as a share": rounded(1 / ratio),
  }));
}

function size() {
  const files = readdirSync(DIST, { recursive: true }).filter((path) => /\.(wasm|js|css|bin)$/.test(path));
  const gzipped = (path) => gzipSync(readFileSync(join(DIST, path))).length;
  console.table(Object.fromEntries(files.map((path) => [path, { "gzip, kB": Math.round(gzipped(path) / 1000) }])));
}

const PARTS = {
  cpu,
  webgpu: () => compare(() => ["weightroom/webgpu", "jax-js/webgpu", "tfjs/webgpu"], hostCosts),
  best: bestAccuracy,
  page: pageOverhead,
  size,
};
for (const part of positionals.length ? positionals : Object.keys(PARTS)) {
  if (!PARTS[part]) fail(`There is no part "${part}". Choose from ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n${part}`);
  await PARTS[part]();
}
