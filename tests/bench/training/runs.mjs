// Whole training runs through the bare module, such as the "best" preset's time to accuracy.
import { chromium } from "@playwright/test";
import { launchOptions } from "../../browser/support/chromium.mjs";
import { openBlank, serveSite } from "../../browser/support/site.mjs";
import { median } from "./sides.mjs";

/** Calls `work` with an empty page that has the module as `wr`. */
export async function withBlankPage(work) {
  const site = await serveSite();
  const browser = await chromium.launch(launchOptions());
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await openBlank(page, site);
    return await work(page, site, browser);
  } finally {
    await Promise.all([browser.close(), site.close()]);
  }
}

/** Runs in the page. */
async function trainPreset({ model, seed }) {
  const { settings, epochs } = wr.presetPlan(model);
  const trainer = await wr.createTrainer({ model, backend: "cpu", ...settings, seed });
  const start = performance.now();
  await trainer.train({ epochs });
  const seconds = (performance.now() - start) / 1000;
  const { accuracy } = await trainer.evaluate("test");
  await trainer.dispose();
  return { seconds: Number(seconds.toFixed(1)), accuracy };
}

export function bestAccuracy() {
  return withBlankPage(async (page) => {
    const runs = [];
    for (const seed of [0, 1, 2]) runs.push(await page.evaluate(trainPreset, { model: "best", seed }));
    const middle = (key) => median(runs.map((run) => run[key]));
    console.table({ ...runs, median: { seconds: middle("seconds"), accuracy: middle("accuracy") } });
  });
}
