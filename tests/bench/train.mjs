// Training speed beside native PyTorch, TensorFlow.js and jax-js. docs/benchmarks.md has the method.
// Usage: node tests/bench/train.mjs [PART...] [--workloads a,b] [--seconds N] [--no-web-peers]. PARTS lists the parts.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { DIST, fail, output, run } from "../../scripts/lib/shell.mjs";
import { GRAPH_ROWS, timeGraph } from "./training/graphs.mjs";
import { pageOverhead } from "./training/page-overhead.mjs";
import { bestAccuracy } from "./training/runs.mjs";
import { browserSide, HERE, PYTHON, pytorchSide, takeTurns } from "./training/sides.mjs";

const WORKLOADS = JSON.parse(readFileSync(join(HERE, "workloads.json"), "utf8"));
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    workloads: { type: "string" },
    "no-web-peers": { type: "boolean" },
    seconds: { type: "string", default: "1" },
  },
});
const seconds = Number(options.seconds);
const rounded = (value) => Number(value.toPrecision(3));

const chosen = (rows) => Object.entries(rows).filter(([name]) => options.workloads?.split(",").includes(name) ?? true);
const hasTorch = () => output(PYTHON, ["-c", "import torch"]) !== undefined;

function printPair(title, names, examples, speeds) {
  const row = ({ seconds, ratio }, i) => [
    names[i],
    { "examples/s": rounded(examples / seconds), "the first, times faster": rounded(ratio) },
  ];
  console.log(title);
  console.table(Object.fromEntries(speeds.map(row)));
}

/** Prints a table for each workload, with a row for each contender. The first contender is ours. */
async function compare(contendersFor, moreColumns = async () => []) {
  for (const [name, workload] of chosen(WORKLOADS)) {
    const contenders = contendersFor(workload).filter((name) => !options["no-web-peers"] || !/js\//.test(name));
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
  const native = hasTorch() ? ["pytorch"] : [];
  if (native.length === 0) console.log("PyTorch is left out: set TORCH_PYTHON to a Python that has it.");
  // TensorFlow.js cannot train convolutions in its wasm backend.
  const tfjs = ({ convs }) => (convs.length ? "tfjs/cpu" : "tfjs/wasm");
  await compare((workload) => ["weightroom/cpu", ...native, "jax-js/wasm", tfjs(workload)]);
}

async function graphs() {
  if (!hasTorch()) return console.log("These are left out, since PyTorch makes the models: set TORCH_PYTHON.");
  for (const [name, workload] of chosen(GRAPH_ROWS)) {
    const { speeds, examples } = await timeGraph(workload, seconds);
    const names = workload.sides.map((side) => (typeof side === "number" ? `weightroom, threads: ${side}` : side));
    printPair(name, names, examples, speeds);
  }
}

async function threads() {
  const { convnet } = WORKLOADS;
  const sides = [];
  for (const count of [2, 1]) sides.push(await browserSide("weightroom/cpu", { ...convnet, threads: count }));
  printPair("convnet", ["two threads", "one thread"], convnet.batch, await takeTurns(sides, seconds));
  for (const side of sides) await side.close();
}

/** With its dispatches dropped, the adapter stands for an infinitely fast GPU, which late reads would hurt most. */
async function lateReads() {
  const { mlp } = WORKLOADS;
  const sides = [await browserSide("weightroom/webgpu", mlp), await browserSide("weightroom/webgpu", mlp)];
  await sides[0].delayReads(100);
  const names = ["reads 100 ms late", "reads on time"];
  printPair("mlp", names, mlp.batch, await takeTurns(sides, 3 * seconds));
  for (const side of sides) await side.dropDispatches();
  printPair("mlp, dispatches dropped", names, mlp.batch, await takeTurns(sides, 3 * seconds));
  for (const side of sides) await side.close();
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
  graphs,
  threads,
  webgpu: () => compare(() => ["weightroom/webgpu", "jax-js/webgpu", "tfjs/webgpu"], hostCosts),
  "late-reads": lateReads,
  best: bestAccuracy,
  page: pageOverhead,
  size,
};
if (!existsSync(join(HERE, "node_modules/onnxruntime-web"))) run("npm", ["install"], { cwd: HERE });
for (const part of positionals.length ? positionals : Object.keys(PARTS)) {
  if (!PARTS[part]) fail(`There is no part "${part}". Choose from ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n${part}`);
  await PARTS[part]();
}
