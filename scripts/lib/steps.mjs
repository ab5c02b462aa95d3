// What a build consists of, in order.
import { buildLicenses } from "./licenses.mjs";
import { buildMnist } from "./mnist.mjs";
import { runTool } from "./shell.mjs";
import { buildTypes } from "./types.mjs";
import { buildWasm } from "./wasm.mjs";

/** For each step, what it builds, and how. */
export const STEPS = {
  viewer: ["the viewer", () => buildWasm("viewer")],
  "trainer-cpu": ["the CPU trainer (minutes, the first time)", () => buildWasm("trainer-cpu")],
  inspector: ["the model reader", () => buildWasm("inspector")],
  "trainer-gpu": ["the WebGPU trainer (the longest step, the first time)", () => buildWasm("trainer-gpu")],
  mnist: ["MNIST", buildMnist],
  site: ["the site", () => buildSite()],
  types: ["the module's types", buildTypes],
  licenses: ["the list of licences", buildLicenses],
};

/**
 * @param {string[]} pending Wasm modules that are still to be built. The site does without them, and says so.
 * @param {boolean} isServed Keeps the files of the build before, which a page that is open still needs.
 */
export function buildSite(pending = [], isServed = false) {
  const flags = isServed ? ["--emptyOutDir", "false"] : [];
  runTool("vite", ["build", "--logLevel", "warn", ...flags], { env: { ...process.env, VITE_PENDING: pending.join() } });
}
