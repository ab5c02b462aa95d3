import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { DIST } from "../../../scripts/lib/shell.mjs";
import { expect, openApp, serveSite, test } from "../support";
import { rowOf } from "../support/workspace";
import { untilStoredForOffline } from "./service-worker";

const trainBriefly = (page: Page) =>
  page.evaluate(async () => {
    const trainer = await wr.createTrainer({ model: "softmax", backend: "cpu" });
    return (await trainer.train({ steps: 30 })).loss;
  });

/** Turns a copy of the site into a later release: a new page script, under a new name. */
function release(folder: string): void {
  const old = readdirSync(join(folder, "assets")).find((name) => /^page-.*\.js$/.test(name)) as string;
  renameSync(join(folder, "assets", old), join(folder, "assets/page-next.js"));
  const rewrite = (path: string, change: (text: string) => string) =>
    writeFileSync(join(folder, path), change(readFileSync(join(folder, path), "utf8")));
  for (const path of ["index.html", ...readdirSync(join(folder, "assets")).map((name) => `assets/${name}`)]) {
    if (/\.(js|html)$/.test(path)) rewrite(path, (text) => text.replaceAll(old, "page-next.js"));
  }
  rewrite("assets/page-next.js", (text) => `${text};document.title="Next"`);
  rewrite("service-worker.js", (text) => text.replaceAll(old, "page-next.js").replace(/"id":"\w+"/, '"id":"next"'));
}

test("after one visit the page works offline, and a new release replaces it whole", async ({ page, context }, info) => {
  const folder = info.outputPath("site");
  cpSync(DIST, folder, { recursive: true });
  const site = await serveSite({}, folder);
  await openApp(page, site);
  await untilStoredForOffline(page);
  const loss = await trainBriefly(page);
  const storedForTraining = async () => {
    const stored = await Promise.all((await caches.keys()).map(async (name) => (await caches.open(name)).keys()));
    return stored.flat().filter(({ url }) => /\.idx|trainer-cpu.*wasm/.test(url)).length;
  };
  await expect.poll(() => page.evaluate(storedForTraining)).toBe(5);

  release(folder);
  await page.reload();
  await expect(page).toHaveTitle("Next");
  await page.evaluate(() => navigator.serviceWorker.ready.then((registration) => void registration.update()));
  await expect.poll(() => page.evaluate(() => caches.keys())).toEqual([expect.stringMatching(/ next$/)]);

  await site.close();
  await (await context.newCDPSession(page)).send("Network.clearBrowserCache");
  await openApp(page, { url: site.url });
  await expect(page).toHaveTitle("Next");
  await page.getByRole("button", { name: "What are b1/Adam" }).click();
  await expect(rowOf(page, "weights/W1")).toBeVisible();
  expect(await trainBriefly(page)).toBe(loss);
});

test("a first visit that opened nothing is enough to open files offline", async ({ page, context }) => {
  const site = await serveSite();
  await page.goto(site.url);
  await untilStoredForOffline(page);
  await site.close();
  await (await context.newCDPSession(page)).send("Network.clearBrowserCache");
  await page.reload();
  await page.getByRole("button", { name: "What are b1/Adam" }).click();
  await expect(rowOf(page, "weights/W1")).toBeVisible();
});
