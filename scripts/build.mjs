// Usage: node scripts/build.mjs [STEP...]. With no step, all of them: the whole site, in dist/.
import { buildLicenses } from "./lib/licenses.mjs";
import { buildMnist } from "./lib/mnist.mjs";
import { needPackages } from "./lib/setup.mjs";
import { announce, fail, runTool } from "./lib/shell.mjs";
import { buildTypes } from "./lib/types.mjs";
import { buildWasm } from "./lib/wasm.mjs";

const STEPS = {
  viewer: ["the viewer", () => buildWasm("viewer", "viewer")],
  "trainer-cpu": ["the CPU trainer (minutes, the first time)", () => buildWasm("trainer-cpu", "trainer")],
  // Naming the trainer too gives their shared crates the same features, so that cargo does not compile those again.
  inspector: ["the model reader", () => buildWasm("inspector", "inspector", ["-p", "weightroom-trainer"])],
  "trainer-gpu": [
    "the WebGPU trainer (the longest step, the first time)",
    () => buildWasm("trainer-gpu", "trainer", ["--features", "webgpu"]),
  ],
  mnist: ["MNIST", buildMnist],
  site: ["the site", () => runTool("vite", ["build", "--logLevel", "warn"])],
  types: ["the module's types", buildTypes],
  licenses: ["the list of licences", buildLicenses],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(STEPS);
const unknown = names.find((name) => !Object.hasOwn(STEPS, name));
if (unknown) fail(`There is no build step "${unknown}". The steps are ${Object.keys(STEPS).join(", ")}.`);

needPackages();
for (const [index, name] of names.entries()) {
  const [what, build] = STEPS[name];
  announce(`[${index + 1}/${names.length}] Building ${what}`);
  await build();
}
