// Training in a real WebGPU worker, and in a tab that is not showing.
import { expect, openApp, test } from "../support";
import * as ui from "./driver";
import { startBrowser } from "./own-browser";
import { table } from "./tables";

test("WebGPU trains, saves, and resumes to the same bits", async ({ app, site }) => {
  expect(await app.evaluate(async () => Boolean(await navigator.gpu?.requestAdapter())), "a WebGPU adapter").toBe(true);
  await ui.createRun(app, { data: table(), backend: "WebGPU" });
  await expect(ui.header(app)).toContainText("WebGPU");
  await ui.setField(app, "Learning rate", 0.1);
  await ui.train(app, 10);
  await ui.saveAs(app, "halfway");
  await ui.train(app, 10);
  const straight = await ui.hashesOfRun(app);
  expect((await ui.score(app)).accuracy).toBeGreaterThan(90);

  await openApp(app, site);
  await ui.fromMenu(app.getByRole("button", { name: "Actions for halfway" }), "Resume");
  await ui.giveData(app, table());
  await ui.expectState(app, "Ready");
  await expect(ui.header(app)).toContainText("WebGPU");
  expect(await ui.figure(app, "Step")).toBe(10);
  await ui.train(app, 10);
  expect(await ui.hashesOfRun(app)).toEqual(straight);

  await ui.showMoreOptions(ui.region(app, "Settings"));
  await app.getByRole("radio", { name: "CPU" }).click();
  await expect(ui.header(app)).toContainText("CPU");
  expect(await ui.hashesOfRun(app)).toEqual(straight);
});

test("a hidden tab keeps training and saving", async ({ site }, info) => {
  const { page, hide, kill } = await startBrowser(info.outputPath("profile"));
  try {
    await openApp(page, site);
    await ui.createRun(page, { data: table() });
    await ui.trainEndlessly(page);
    await page.evaluate(() => {
      wr.library.subscribe(async () => {
        if (document.hidden) await fetch(`saved-while-hidden/${(await wr.library.list())[0].run?.step}`);
      });
    });
    await hide();

    const stepsWhileHidden = () => {
      const saves = site.requests.flatMap((path) => /saved-while-hidden\/(\d+)/.exec(path)?.[1] ?? []);
      return Number(saves.at(-1)) - Number(saves[0]);
    };
    await expect.poll(stepsWhileHidden).toBeGreaterThan(1000);
  } finally {
    await kill();
  }
});
