// Bare weights of well-known families in Chromium: their logits against PyTorch's, a new head, and the way back.
// Usage: node tests/frameworks/families.mjs
import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { announce, ROOT, run } from "../../scripts/lib/shell.mjs";
import { launchOptions } from "../browser/support/chromium.mjs";
import { openBlank, serveSite } from "../browser/support/site.mjs";
import { pythonFor } from "./environments.mjs";

const CASES = join(ROOT, "test-results/families");
const TOLERANCE = 1e-3;

/** Runs in the page. */
async function predictAndTrain(folder) {
  const { head, logits } = await expectedOf(folder);
  const from = await openCase(folder);
  const pictures = new Float32Array(await (await fixtureFile(folder, "pictures.f32")).arrayBuffer());
  const predictor = await wr.createTrainer({ from, data: null, backend: "cpu" });
  const ours = await predictor.predict(pictures);
  await predictor.dispose();

  const data = { train: [await fixtureFile(folder, "data.npz")] };
  const trainer = await wr.createTrainer({ from, data, newHead: true, backend: "cpu", batchSize: 3 });
  const withVariables = new Set(from.variables.map(({ name }) => name.slice(0, name.lastIndexOf("."))));
  await trainer.freeze([...withVariables].filter((name) => name !== head));
  await trainer.train({ steps: 2 });
  const [file] = await (await (await trainer.sourceCheckpoint()).strip()).export("safetensors");
  await trainer.dispose();
  return {
    error: Math.max(...logits.map((logit, at) => Math.abs(logit - ours[at]))),
    trained: new Uint8Array(await file.arrayBuffer()).toBase64(),
  };
}

const python = await pythonFor("pytorch");
const withPytorch = (command) => run(python, ["-B", join(ROOT, "tests/frameworks/with_families.py"), command, CASES]);

announce("Saving models of well-known families with PyTorch");
rmSync(CASES, { recursive: true, force: true });
withPytorch("make");
const site = await serveSite({ "/families/": CASES });
const browser = await chromium.launch(launchOptions({ webgpu: false }));
try {
  const page = await browser.newPage();
  await openBlank(page, site);
  for (const name of readdirSync(CASES)) {
    const { error, trained } = await page.evaluate(predictAndTrain, `/families/${name}`);
    console.log(`${name}: the logits differ by up to ${error}`);
    assert.ok(error < TOLERANCE);
    writeFileSync(join(CASES, name, "trained.safetensors"), Buffer.from(trained, "base64"));
  }
} finally {
  await browser.close();
  await site.close();
}
withPytorch("verify");
