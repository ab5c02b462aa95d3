// Ordinary clicking must never cost a model.
import { expect, openApp, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import * as runs from "./helpers";

test("an edit keeps the best save and the last save of the model before it", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table({ signal: 0.2 }) });
  await ui.setField(app, "Learning rate", 0.05);
  await ui.train(app, 600);
  const best = (await runs.saves(app)).find(({ kind }) => kind === "best");
  expect(best?.run?.step).toBeLessThan(600);

  await runs.addLayer(app, "Dense");
  for (let round = 0; round < 4; round++) await ui.train(app, 20);
  const after = await runs.saves(app);
  expect(after).toContainEqual(best);
  expect(after.filter(({ run }) => run?.revision === best?.run?.revision).map(({ run }) => run?.step)).toContain(600);
  await expect(runs.library(app)).toContainText(new RegExp(`beststep ${best?.run?.step} [^B]*B\\s*before a change`));
});

test("a tab that had to wait for a run carries on from where the other tab left it", async ({ app, site }) => {
  await ui.createRun(app, { data: table() });
  await ui.train(app, 100);
  const other = await app.context().newPage();
  await openApp(other, site);
  await other.getByRole("tab", { name: "Train" }).click();
  await ui.button(other, "Carry on with softmax").click();
  await ui.giveData(other, table());
  await expect(ui.trainTab(other).getByRole("alert")).toContainText("another tab");

  await ui.train(app, 400);
  await app.close();
  await expect.poll(() => other.evaluate(async () => (await navigator.locks.query()).held?.length)).toBe(0);
  await ui.button(other, "Try again").click();
  await expect(runs.runName(other)).toHaveText("softmax");
  expect(await ui.figure(other, "Step")).toBe(500);
});

test("a trainer that resumes an older save branches, and one that resumes the last does not", async ({ blank }) => {
  const found = await blank.evaluate(async (text) => {
    const run = { id: "line", name: "line" };
    const data = { train: [new File([text], "trees.csv")] };
    const options = { data, backend: "cpu", autosave: { run } } as const;
    const ofLine = async () => (await wr.library.list()).filter((entry) => entry.run?.id === run.id);
    const first = await wr.createTrainer({ ...options, model: "softmax", devEvery: 10 });
    await first.train({ steps: 10 });
    const early = await first.checkpoint();
    await first.train({ steps: 40 });
    const late = await first.checkpoint();
    await first.dispose();
    const before = await ofLine();

    const behind = await wr.createTrainer({ ...options, from: early });
    for (let round = 0; round < 6; round++) await behind.train({ steps: 10 });
    await behind.setAutosave({ run, keep: 1 });
    await behind.train({ steps: 10 });
    const after = await ofLine();
    const last = await wr.createTrainer({ ...options, from: late });
    return { before, after, branch: behind.autosave?.run, continued: last.autosave?.run };
  }, table().buffer.toString());
  expect(found.after).toEqual(found.before);
  expect(found.branch).toMatchObject({ name: "line 2", parent: { name: "line", step: 10 } });
  expect(found.continued).toEqual({ id: "line", name: "line" });
});

test("a whole run is deleted at once, and erasing it or closing its only copy asks first", async ({ app }) => {
  await ui.createRun(app, { data: table() });
  await ui.train(app, 40);
  const { length } = await runs.saves(app);
  const deleteRun = async () => {
    await runs.fromLibrary(app, /softmax/, `Delete the whole run (${length} saves)`);
    await expect(runs.library(app).getByRole("listitem")).toHaveCount(0);
  };
  await deleteRun();
  await ui.button(ui.region(app, "Messages"), "Undo").click();
  await expect.poll(() => runs.saves(app)).toHaveLength(length);
  await deleteRun();

  const removed = () => app.evaluate(() => wr.library.removed());
  await app.getByRole("button", { name: "stored" }).click();
  await ui.button(app, "Erase all for good").click();
  await expect(app.getByRole("dialog", { name: `Erase ${length} deleted checkpoints?` })).toBeVisible();
  expect(await removed()).toHaveLength(length);
  await ui.button(app, "Erase for good").click();
  await expect.poll(removed).toEqual([]);
  await app.keyboard.press("Escape");

  await ui.fromMenu(ui.button(app, "More for this run"), "Close");
  await ui.button(app, "Save and close").click();
  await ui.button(app.getByRole("dialog"), "Save").click();
  await expect(ui.header(app)).toBeHidden();
  expect(await runs.saves(app)).toMatchObject([{ kind: "named", run: { step: 40 } }]);
});

test("a finished run's new name and rate outlast a reload", async ({ app, site }) => {
  await ui.createRun(app, { data: table() });
  await ui.train(app, 40);
  await ui.setField(app, "Learning rate", 0.0123);
  await expect.poll(() => ui.figure(app, "Rate now")).toBe(0.0123);
  await runs.renameRun(app, "forest");
  await expect(runs.library(app)).not.toContainText("softmax");
  await runs.reloadAndCarryOn(app, site, "forest");
  await expect(app.getByLabel("Learning rate")).toHaveValue("0.0123");
});

test("an import's corrections and its card outlast a reload, and it can be corrected again", async ({ app, site }) => {
  const subtract = async (mean: number) => {
    await ui.button(app, "Edit the assumptions…").click();
    await ui.setField(app.getByRole("dialog"), "Subtract", mean);
    await ui.button(app, "Import again").click();
    await expect.poll(async () => (await runs.recordsOfRun(app)).model.normalize?.mean).toEqual([mean]);
  };
  await runs.importOn(app, [runs.treeModel()]);
  const weights = await ui.hashesOfRun(app);
  await subtract(0.25);

  await runs.reloadAndCarryOn(app, site, "trees");
  await expect(runs.importCard(app)).toContainText("as you set them");
  expect((await runs.recordsOfRun(app)).model.normalize.mean).toEqual([0.25]);
  await subtract(0.5);
  expect(await ui.hashesOfRun(app)).toEqual(weights);
});

test("in Safari, the page warns of its seven days, and says why a private window cannot save", async ({
  app,
  site,
}) => {
  await app.addInitScript(() => Object.defineProperty(navigator, "vendor", { value: "Apple Computer, Inc." }));
  await openApp(app, site);
  await app.evaluate(async () => wr.library.save("kept", await openCase("checkpoints/tf1-adam")));
  await expect(runs.library(app)).toContainText("seven days");

  const failure = await app.evaluate(async () => {
    IDBObjectStore.prototype.add = () => {
      throw new DOMException("Error preparing Blob/File data to be stored in object store", "UnknownError");
    };
    return failureOf(wr.library.save("refused", await openCase("checkpoints/tf1-adam")));
  });
  expect(failure.message).toMatch(/private windows.*Download/);
});
