// Usage: npm run fuzz -- [SECONDS_EACH] [PARSER...]. Fuzzes each parser, starting from the fixtures that use it.
// What it finds lands in artifacts/. Make each find a test in crate/checkpoint/tests/suite.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { announce, fail, output, ROOT } from "../../scripts/lib/shell.mjs";

const FUZZ = join(ROOT, "tests/fuzz");
const SEEDS = {
  safetensors: ["safetensors-every-dtype", "safetensors-sharded", "safetensors-six-bit-floats"],
  "tf-bundle": ["tf-every-dtype", "tf1-partitioned", "tf2-saved-model", "tf2-size-sharded", "tf2-keras2-legacy-adam"],
  "tf-v1": ["tf1-v1-single-file", "tf1-v1-partitioned"],
  pytorch: ["pytorch-views", "pytorch-legacy-views", "pytorch-legacy-training", "pytorch-whole-module"],
  "pytorch-other": [
    "pytorch-tar",
    "pytorch-export",
    "pytorch-distributed-shards",
    "pytorch-unzipped",
    "pytorch-unusual-children",
    "pytorch-quantised-embedding",
    "torchscript-frozen",
  ],
  pickle: ["pickle-protocol-0", "pickle-protocol-2", "pickle-protocol-5", "joblib-plain", "pytorch-in-plain-pickle"],
  compressed: ["joblib-zlib", "joblib-lz4", "pickle-python-2-gzip"],
  "flax-burn": ["flax-train-state", "burn-mpk", "burn-mpk-lists-f16", "burn-bpk"],
  tflite: ["tflite-int8", "tflite-f16", "tflite-sparse"],
  "tf-graph": ["tf-frozen-graph", "tf-frozen-saved-model"],
  numpy: ["npy-fortran", "npy-big-endian", "npy-scalar-v2", "npz-compressed"],
  gguf: ["gguf-quantised", "gguf-every-quantisation"],
  onnx: ["onnx-initializers", "onnx-external-data", "onnx-weights-everywhere"],
  tfjs: ["tfjs-layers", "tfjs-layers-adam"],
  keras: ["keras2-weights-h5", "keras2-full-h5", "keras3-weights-h5", "keras3-archive"],
};

/** A fixture's files as one input, in the form that src/open.rs takes apart. */
function seed(fixture) {
  const folder = ["checkpoints", "formats"].map((root) => join(ROOT, "tests/fixtures", root, fixture)).find(existsSync);
  const read = (path) => readFileSync(join(folder, path));
  const all = JSON.parse(read("expected.json")).files;
  // The graphs beside a bundle are large, and hold no values.
  const paths = all.length > 1 ? all.filter((path) => !/\.(meta|pb)$/.test(path)) : all;
  return Buffer.concat(paths.flatMap((path) => [Buffer.from(`\n--file--${path}\n`), read(path)]));
}

function survives(parser, seconds) {
  announce(`Fuzzing ${parser} for ${seconds} s`);
  const corpus = join(FUZZ, "corpus", parser);
  mkdirSync(corpus, { recursive: true });
  for (const fixture of SEEDS[parser]) writeFileSync(join(corpus, fixture), seed(fixture));
  const limits = [`-max_total_time=${seconds}`, "-timeout=20", "-rss_limit_mb=1500", "-verbosity=0"];
  const command = ["fuzz", "run", "--fuzz-dir", FUZZ, "--sanitizer", "none", "open", corpus];
  return spawnSync("cargo", [...command, "--", ...limits, "-print_final_stats=1"], { stdio: "inherit" }).status === 0;
}

if (!output("cargo", ["fuzz", "--version"])) fail('Fuzzing needs cargo-fuzz: run "cargo install cargo-fuzz".');
const [seconds = "180", ...chosen] = process.argv.slice(2);
if (!(seconds > 0) || chosen.some((parser) => !Object.hasOwn(SEEDS, parser))) {
  fail(`Give a number of seconds, and then any of ${Object.keys(SEEDS).join(", ")}.`);
}
const failed = (chosen.length > 0 ? chosen : Object.keys(SEEDS)).filter((parser) => !survives(parser, seconds));
if (failed.length > 0) fail(`Fuzzing stopped on ${failed.join(", ")}: see tests/fuzz/artifacts.`);
