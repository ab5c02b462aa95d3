// Training in a real WebGPU worker, and in a tab that is not showing.
import { expect, openApp, test } from "../support";
import * as ui from "./driver";
import { startBrowser } from "./own-browser";

test("WebGPU trains, saves, and resumes to the same bits", async ({ app, site }) => {
  expect(await app.evaluate(async () => Boolean(await navigator.gpu?.requestAdapter())), "a WebGPU adapter").toBe(true);
  await ui.createRun(app, { backend: "WebGPU" });
  await expect(ui.header(app)).toContainText("WebGPU");
  await ui.train(app, 10);
  await ui.saveAs(app, "halfway");
  await ui.train(app, 10);
  const straight = await ui.hashesOfRun(app);
  expect((await ui.score(app)).accuracy).toBeGreaterThan(60);

  await openApp(app, site);
  await ui.fromMenu(app.getByRole("button", { name: "Actions for halfway" }), "Resume");
  await ui.expectState(app, "Ready");
  await expect(ui.header(app)).toContainText("WebGPU");
  expect(await ui.figure(app, "Step")).toBe(10);
  await ui.train(app, 10);
  expect(await ui.hashesOfRun(app)).toEqual(straight);

  await app.getByRole("radio", { name: "CPU" }).click();
  await expect(ui.header(app)).toContainText("CPU");
  expect(await ui.hashesOfRun(app)).toEqual(straight);
});

test("a hidden tab keeps training and saving", async ({ site }, info) => {
  const { context, page, kill } = await startBrowser(info.outputPath("profile"));
  try {
    await openApp(page, site);
    await ui.createRun(page);
    await ui.trainEndlessly(page);
    const devtools = await context.newCDPSession(page);
    const { windowId } = await devtools.send("Browser.getWindowForTarget");
    await devtools.send("Browser.setWindowBounds", { windowId, bounds: { windowState: "minimized" } });
    await expect.poll(() => page.evaluate(() => document.visibilityState)).toBe("hidden");

    const hiddenAt = await ui.figure(page, "Step");
    const savedStep = () => page.evaluate(async () => (await wr.library.list())[0]?.run?.step ?? 0);
    await expect.poll(savedStep, { timeout: 200_000 }).toBeGreaterThan(hiddenAt + 1000);
    expect(await page.evaluate(() => document.visibilityState)).toBe("hidden");
  } finally {
    await kill();
  }
});
