// Exports runs as ONNX and as PyTorch modules, and checks in the real runtimes that they give the page's answers from
// raw inputs. Every snippet that the dialog would show is run.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { announce, fail, output, ROOT, run } from "../../scripts/lib/shell.mjs";
import { launchOptions } from "../browser/support/chromium.mjs";
import { FIXTURES, openBlank, serveSite } from "../browser/support/site.mjs";
import { pythonFor } from "./environments.mjs";

const HERE = join(ROOT, "tests/frameworks");
const EXPORTS = join(ROOT, "test-results/run-exports");

/** Runs in the page. Gives what `with_run_exports.py` reads, by the name of each case. */
async function exportRuns(operators) {
  const wave = (at) => Math.sin(at * 12.9898);
  const record = async (trainer, inputs, withModule) => {
    const checkpoint = await trainer.checkpoint();
    const files = await checkpoint.export("onnx", { name: "model" });
    const { snippet, webSnippet } = await checkpoint.planExport("onnx", { name: "model" });
    const about = { inputs, shape: trainer.model.input, snippet, webSnippet, classes: trainer.status.classes };
    about.outputs = [...(await trainer.predict(Float32Array.from(inputs)))];
    if (withModule) {
      const options = { name: "weights", module: true };
      files.push(...(await checkpoint.export("pytorch", options)));
      about.moduleSnippet = (await checkpoint.planExport("pytorch", options)).snippet;
    }
    const read = async (file) => [file.name, [...new Uint8Array(await file.arrayBuffer())]];
    return { about, files: await Promise.all(files.map(read)) };
  };

  const cases = {};
  const rows = Array.from({ length: 90 }, (_, at) => [700 + 300 * wave(at), 0.01 * wave(at + 0.5)]);
  const labels = {
    classifier: ([mass]) => (mass > 850 ? "heavy" : mass > 550 ? 'say "mid"' : "light"),
    regression: ([mass, tilt]) => 1000 * mass - 2e6 * tilt,
  };
  for (const [name, label] of Object.entries(labels)) {
    const cell = (value) => `"${String(value).replaceAll('"', '""')}"`;
    const csv = ["mass,tilt,target", ...rows.map((row) => [...row, cell(label(row))].join())].join("\n");
    const trainer = await wr.createTrainer({ data: { train: [new File([csv], "parts.csv")] }, backend: "cpu" });
    await trainer.train({ steps: 30 });
    cases[`table ${name}`] = await record(trainer, rows.slice(0, 4).flat(), true);
    await trainer.dispose();
  }
  // It goes back as its own graph, which has other names for its input and output.
  const folder = "/fixtures/graphs/onnx-chain-opset-11";
  const examples = [await fixtureFile(folder, "data.npz")];
  const data = { train: examples, dev: examples, scaling: "none" };
  const imported = await wr.createTrainer({ from: await openCase(folder), data, backend: "cpu" });
  await imported.train({ steps: 3 });
  cases.imported = await record(imported, imported.data.preview[0].values, false);
  await imported.dispose();

  for (const [name, { input, layers }] of Object.entries(operators)) {
    // A softmax at the very end would move into the loss, and `predict` would give the logits before it.
    const model = { input, layers: [{ type: "identity", name: "start" }, ...layers, { type: "identity" }] };
    const trainer = await wr.createTrainer({ model, data: null, backend: "cpu" });
    const inputs = Array.from({ length: input.reduce((total, axis) => total * axis, 2) }, (_, at) => wave(at));
    cases[name] = await record(trainer, inputs, false);
    await trainer.dispose();
  }
  return cases;
}

announce(`Exporting runs to ${EXPORTS}`);
const site = await serveSite();
const browser = await chromium.launch(launchOptions({ webgpu: false }));
const page = await browser.newPage();
await openBlank(page, site);
const operators = JSON.parse(readFileSync(join(FIXTURES, "operators.json"), "utf8"));
const cases = await page.evaluate(exportRuns, operators).finally(() => Promise.all([browser.close(), site.close()]));

rmSync(EXPORTS, { recursive: true, force: true });
for (const [name, { about, files }] of Object.entries(cases)) {
  mkdirSync(join(EXPORTS, name), { recursive: true });
  writeFileSync(join(EXPORTS, name, "about.json"), JSON.stringify(about));
  for (const [file, bytes] of files) writeFileSync(join(EXPORTS, name, file), Uint8Array.from(bytes));
}
run(await pythonFor("pytorch"), ["-m", "unittest", "with_run_exports"], {
  cwd: HERE,
  env: { ...process.env, EXPORTS },
});

announce("Running the snippet for ONNX Runtime Web");
run("npm", ["install", "--silent"], { cwd: HERE });
for (const name of ["table classifier", "imported"]) {
  const { webSnippet, classes } = cases[name].about;
  const script = webSnippet.replace('"model.onnx"', JSON.stringify(join(EXPORTS, name, "model.onnx")));
  const printed = output(process.execPath, ["--input-type=module", "--eval", script], { cwd: HERE });
  if (!classes.includes(printed)) fail(`The snippet of "${name}" printed ${printed}, which is not one of ${classes}.`);
}
