import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DIST } from "../../../scripts/lib/shell.mjs";
import { expect, openApp, serveSite, test } from "../support";
import { button, exportByClicking, inspect, inspector, libraryList, openFixture } from "../support/workspace";
import { untilStoredForOffline } from "./service-worker";

test("the viewer costs at most 800 kB, with nothing of the trainer's engines or MNIST", async ({ page }) => {
  const site = await serveSite();
  // The rest of the page is stored for offline use after a delay, which a slow machine must not reach.
  await page.addInitScript(() => {
    const schedule = setTimeout;
    Object.assign(globalThis, {
      setTimeout: (...args: Parameters<typeof schedule>) => (Number(args[1]) >= 10_000 ? 0 : schedule(...args)),
    });
  });
  await page.goto(site.url);
  await openFixture(page, "tf1-adam");
  await inspect(page, "weights/W1");
  await expect(inspector(page).getByRole("table")).toBeVisible();
  await untilStoredForOffline(page);
  await site.close();

  const paths = new Set(site.requests.map((path) => path.replace(new URL(site.url).pathname, "") || "index.html"));
  expect([...paths].filter((path) => /trainer-(cpu|gpu)|\.idx/.test(path))).toEqual([]);
  const sizes = [...paths].map((path) => gzipSync(readFileSync(join(DIST, path))).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(800_000);
});

test("opening, exporting and training send nothing but GETs, to the page's own origin", async ({
  page,
  context,
  site,
}) => {
  const strays: string[] = [];
  context.on("request", (request) => {
    const isOwn = request
      .url()
      .replace(/^blob:/, "")
      .startsWith(`${site.origin}/`);
    if (!isOwn || request.method() !== "GET") strays.push(`${request.method()} ${request.url()}`);
  });
  context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && strays.push(message.text()));
  await openApp(page, site);
  await openFixture(page, "tf1-adam");
  await exportByClicking(page);
  await button(page, "Weightroom").click();
  await button(page, "Train MNIST").click();
  await expect(libraryList(page).getByRole("listitem").first()).toBeVisible();
  expect(strays).toEqual([]);
});

test("the policy stops the page and its workers from reaching another origin", async ({ app }) => {
  const elsewhere = await serveSite();
  await untilStoredForOffline(app);
  const started = app.waitForEvent("worker");
  await app.reload();
  await openFixture(app, "tf1-adam");
  const reach = (url: string) =>
    fetch(url, { mode: "no-cors" }).then(
      () => "reached",
      () => "stopped",
    );
  expect(await app.evaluate(reach, elsewhere.url)).toBe("stopped");
  expect(await (await started).evaluate(reach, elsewhere.url)).toBe("stopped");
  expect(elsewhere.requests).toEqual([]);

  // Without the policy, the same call gets through.
  await app.goto(`${new URL(app.url()).origin}/blank/`);
  expect(await app.evaluate(reach, elsewhere.url)).toBe("reached");
  await elsewhere.close();
});
