// Whatever the page says of a model must be true of the model as it is now.
import type { Page } from "@playwright/test";
import { expect, openApp, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import * as runs from "./helpers";

/** Results scores the model afresh. */
async function expectHeaderToAgree(page: Page): Promise<number> {
  const results = ui.region(page, "Results");
  await results.getByRole("radio", { name: "Dev" }).check();
  const accuracy = Number.parseFloat(await results.getByLabel("dev accuracy").innerText());
  await expect.poll(() => ui.figure(page, "Dev accuracy")).toBe(accuracy);
  return accuracy;
}

test("after an edit, a restore or other data, no score of the earlier model is shown or saved", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table() });
  await ui.saveAs(app, "untrained");
  await ui.train(app, 100);
  expect(await expectHeaderToAgree(app)).toBe(100);

  await runs.addLayer(app, "Dense");
  expect(await expectHeaderToAgree(app)).toBeLessThan(100);
  expect(await ui.figure(app, "Train loss")).toBeNaN();
  await expect(ui.region(app, "Curves").locator(".chart-key")).toHaveText(["train", "dev", "dev"]);
  await ui.saveAs(app, "edited");
  expect((await runs.saves(app))[0].run).not.toHaveProperty("devAccuracy");

  await ui.train(app, 200);
  expect(await expectHeaderToAgree(app)).toBe(100);
  await runs.changeData(app, table({ signal: 0 }, "noise.csv"));
  expect(await expectHeaderToAgree(app)).toBeLessThan(70);

  await runs.openRuns(app).first().click();
  await ui.button(app, "Restore…").click();
  await app.getByLabel("From", { exact: true }).selectOption("untrained, step 0 (saved)");
  await ui.button(app.getByRole("dialog"), "Restore").click();
  await ui.button(app, "Done").click();
  expect(await expectHeaderToAgree(app)).toBeLessThan(100);
});

test("Resume opens the save that was asked for, while its run is open at another state", async ({ app }) => {
  await ui.createRun(app, { data: table() });
  await ui.train(app, 40);
  const trained = await ui.hashesOfRun(app);
  await runs.fromLibrary(app, /best/, "Resume");
  await expect(ui.region(app, "Messages")).toContainText("open at that checkpoint already");

  await runs.addLayer(app, "Dense");
  await runs.fromLibrary(app, /best/, "Resume");
  await expect(runs.runName(app)).toHaveText("softmax 2");
  expect(await ui.hashesOfRun(app)).toEqual(trained);

  await app.getByLabel("Save automatically").uncheck();
  await ui.saveAs(app, "by hand");
  await ui.train(app, 10);
  await runs.fromLibrary(app, /^by hand/, "Resume");
  await expect(ui.header(app)).toContainText("from by hand, step 40");
  expect(await ui.hashesOfRun(app)).toEqual(trained);
});

test("Resume on a run's last save goes on as that run, and to its goal if it was interrupted", async ({
  app,
  site,
}) => {
  await ui.createRun(app, { data: table() });
  // Not a step of the dev checks, so the best save comes after the last automatic one.
  await ui.train(app, 30);
  await openApp(app, site);
  await runs.fromLibrary(app, /autostep 30/, "Resume");
  await ui.giveData(app, table());
  await expect(runs.runName(app)).toHaveText("softmax");

  await ui.trainEndlessly(app);
  await expect.poll(async () => (await runs.saves(app))[0].run?.goal).toBe(900_000_030);
  await openApp(app, site);
  await runs.fromLibrary(app, /softmax/, "Resume");
  await ui.giveData(app, table());
  await expect(ui.header(app)).toContainText("to step 900,000,030");
  await expect(runs.runName(app)).toHaveText("softmax");
});

test("training ends the notice of chance, and importing again does not claim the training", async ({ app }) => {
  await runs.importOn(app, [runs.treeModel([0, 0, 0])]);
  await expect(runs.importCard(app)).toContainText("near chance");
  await ui.setField(app, "Learning rate", 0.05);
  await ui.train(app, 100);
  await expect(runs.importCard(app)).not.toContainText("near chance");

  await ui.button(app, "Edit the assumptions…").click();
  await ui.button(app, "Import again").click();
  await expect(runs.runName(app)).toHaveText("trees 2");
  await expect(ui.header(app)).toContainText(/from trees, imported again(?!, step)/);
  expect(await ui.figure(app, "Step")).toBe(0);
});

test("at 1280 pixels, a long name and counts of four digits are shown whole", async ({ app }) => {
  await app.setViewportSize({ width: 1280, height: 800 });
  await ui.createRun(app);
  await runs.renameRun(app, "softmax on digits, with a higher rate");
  await ui.train(app, 100);
  await expect(app.getByRole("table", { name: "Confusion matrix" })).toContainText(/1\d{3}/);
  const clipped = await app
    .locator(".confusion td, .run-title h2, .item-name")
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent));
  expect(clipped).toEqual([]);
});
