// The peak memory of training the largest model that may learn, with Adam and an autosave after every few steps.
// Usage: node tests/bench/memory.mjs
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { launchOptions } from "../browser/support/chromium.mjs";
import { openBlank, serveSite } from "../browser/support/site.mjs";
import { resident } from "./resident.mjs";

const SAVES = 8;

/** Runs in the page. */
async function trainAndSave(saves) {
  const hidden = [4096, 4096, 2400].flatMap((units, at) => [
    { type: "dense", name: `fc${at}`, units },
    { type: "relu" },
  ]);
  const layers = [{ type: "flatten" }, ...hidden, { type: "dense", name: "head", units: 10 }];
  const autosave = { run: { id: "largest", name: "Largest" } };
  const trainer = await wr.createTrainer({ model: { layers }, backend: "cpu", autosave });
  let saved = 0;
  trainer.subscribe((event) => {
    if (event.type === "save-failed") reportError(new Error(event.error.message));
    if (event.type === "saved") saved++;
  });
  while (saved < saves) await trainer.train({ steps: 2 });
  const values = trainer.status.layers.reduce((total, { parameters }) => total + parameters, 0);
  return { values, saved, "wasm MB": Math.round((await trainer.memory()).wasm / 1e6) };
}

// A private context would keep the library in memory.
const profile = mkdtempSync(join(tmpdir(), "weightroom-bench-"));
const site = await serveSite();
const context = await chromium.launchPersistentContext(profile, launchOptions({ webgpu: false }));
try {
  const page = await context.newPage();
  page.on("pageerror", (error) => console.error(error.message));
  await openBlank(page, site);
  const session = await context.browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  let peak = 0;
  const sampling = setInterval(() => {
    peak = Math.max(peak, resident(processInfo));
  }, 20);
  const figures = await page.evaluate(trainAndSave, SAVES).finally(() => clearInterval(sampling));
  console.table([{ ...figures, "peak of all processes, MB": Math.round(peak / 1e6) }]);
} finally {
  await Promise.all([context.close(), site.close()]);
  rmSync(profile, { recursive: true });
}
