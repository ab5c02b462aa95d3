// `npm run bench` runs every benchmark; `npm run bench -- NAME [ARGUMENT...]` runs one.
import { announce, fail, run } from "./lib/shell.mjs";

const BENCHMARKS = ["train", "viewer", "soak", "memory", "command"];

const [only, ...args] = process.argv.slice(2);
if (only && !BENCHMARKS.includes(only)) fail(`There is no benchmark "${only}". Choose from ${BENCHMARKS.join(", ")}.`);

run(process.execPath, ["scripts/build.mjs"]);
for (const name of only ? [only] : BENCHMARKS) {
  announce(`Benchmark: ${name}`);
  run(process.execPath, [`tests/bench/${name}.mjs`, ...args]);
}
