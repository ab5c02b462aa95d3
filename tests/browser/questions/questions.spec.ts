// The five questions of docs/guide.md, each answered by clicking.
import type { Page } from "@playwright/test";
import { expect, fixturePaths, pickFiles, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";

const openRuns = (page: Page) => page.getByRole("navigation", { name: "Open runs" });
const restoreDialog = (page: Page) => page.getByRole("dialog", { name: /^Restore into/ });

/** Trains a model of that seed on the small table, and resolves with its variables' hashes. */
async function trainedModel(page: Page, seed: number): Promise<ui.Hashes> {
  await ui.createRun(page, { model: "MLP", data: table(), seed });
  await ui.train(page, 30);
  return ui.hashesOfRun(page);
}

test("1. copy a trained model", async ({ app }) => {
  await ui.createRun(app, { model: "MLP" });
  await ui.train(app, 100);
  const [score, original] = [await ui.score(app), await ui.hashesOfRun(app)];
  expect(Object.keys(original)).toContain("optimizer.fc1.weight.exp_avg_sq");

  await ui.button(ui.header(app), "Duplicate").click();
  await expect(ui.header(app).getByRole("heading")).toHaveText("mlp copy");
  await expect(ui.region(app, "In this browser")).toContainText("from mlp, step 100");
  expect(await ui.score(app)).toEqual(score);
  expect(await ui.hashesOfRun(app)).toEqual(original);

  await ui.train(app, 100);
  expect((await ui.score(app)).loss).toBeLessThan(score.loss);
  await app.getByLabel("Overlay all runs").check();
  await expect(ui.region(app, "Curves")).toContainText(/mlp dev[\d.]+mlp copy train[\d.]+mlp copy dev[\d.]+/);

  await ui.button(openRuns(app), "mlp").click();
  expect(await ui.hashesOfRun(app)).toEqual(original);
});

test("2. add a layer to a trained model and train only that layer", async ({ app }) => {
  await app.getByRole("button", { name: /^How do I add a layer/ }).click();
  await ui.expectState(app, "Ready");
  const before = await ui.hashesOfRun(app);
  const oldNames = Object.keys(before).filter((name) => !name.startsWith("optimizer."));

  await ui.fromMenu(ui.button(app, "Add a layer"), "Dense");
  const editor = app.getByRole("dialog", { name: "Edit layers" });
  await editor.getByLabel("Name").last().fill("head");
  await expect(editor.getByRole("list", { name: "New" }).getByRole("listitem")).toHaveText([
    "head.weight 10×10",
    "head.bias 10",
  ]);
  await expect(editor.getByRole("list", { name: "Kept" }).getByRole("listitem")).toHaveCount(oldNames.length);
  await ui.button(editor, "Apply").click();
  await expect(editor).toBeHidden();
  const grafted = await ui.hashesOfRun(app);

  await ui.setField(app, "Learning rate", 0.02);
  await ui.train(app, 150, ui.button(app, "Train only the new layers"));
  await expect(ui.region(app, "Layers")).toContainText(
    `${oldNames.length} frozen variables stayed bit-identical over 150 steps.`,
  );
  const after = await ui.hashesOfRun(app);
  for (const name of oldNames) expect(after[name], name).toBe(before[name]);
  expect(after["head.weight"]).not.toBe(grafted["head.weight"]);
  expect((await ui.score(app)).accuracy).toBeGreaterThan(85);
});

test("3. save and restore just some variables", async ({ app }) => {
  const donor = await trainedModel(app, 1);
  await ui.fromMenu(ui.button(app, "More for this run"), "Look inside");
  for (const name of ["fc1.weight", "fc1.bias"]) {
    await app.getByRole("checkbox", { name: `Select ${name}`, exact: true }).check();
  }
  const part = await ui.exportShown(app);
  expect(Object.keys(await ui.hashesOf(app, part)).sort()).toEqual(["fc1.bias", "fc1.weight"]);

  const other = await trainedModel(app, 2);
  await ui.button(app, "Restore…").click();
  const dialog = restoreDialog(app);
  await ui.chooseFrom(ui.button(dialog, "Open a file…"), [part]);
  await expect(dialog.getByLabel("Outcome")).toHaveText("2 restored, 2 missing, 0 unused, 0 of the wrong shape");
  await dialog.getByLabel(/^Strict/).check();
  await ui.button(dialog, "Restore").click();
  await expect(dialog.getByRole("alert")).toContainText("fc2.weight");
  await dialog.getByLabel(/^Strict/).uncheck();
  await dialog.getByLabel("fc1.bias").uncheck();
  await expect(dialog.getByLabel("Outcome")).toContainText("1 restored, 3 missing");
  await ui.button(dialog, "Restore").click();
  await ui.button(dialog, "Done").click();

  const after = await ui.hashesOfRun(app);
  expect(after["fc1.weight"]).toBe(donor["fc1.weight"]);
  expect(after["fc1.weight"]).not.toBe(other["fc1.weight"]);
  for (const untouched of ["fc1.bias", "fc2."]) expect(ui.only(after, untouched)).toEqual(ui.only(other, untouched));
});

test("4. understand Adam's slots, drop them, and watch a dev set", async ({ app }) => {
  const folder = "checkpoints/tf1-adam";
  type Expected = { variables: { name: string; role: string; sha256: string }[] };
  const { variables } = await app.evaluate((name) => expectedOf<Expected>(name), folder);
  await pickFiles(app, fixturePaths(folder));
  const rowOf = (name: string) =>
    app.getByRole("row").filter({ has: app.getByRole("checkbox", { name: `Select ${name}`, exact: true }) });
  await expect(rowOf("biases/b1/Adam")).toContainText("1st moment");
  await expect(rowOf("biases/b1/Adam_1")).toContainText("2nd moment");
  await rowOf("biases/b1/Adam").click();
  await expect(app.getByText(/running mean of .* gradient/)).toBeVisible();

  await ui.button(app, "Strip optimizer state").click();
  await expect(rowOf("biases/b1/Adam")).toBeHidden();
  const weights = variables.filter(({ role }) => role === "weight").map(({ name, sha256 }) => [name, sha256]);
  expect(await ui.hashesOf(app, await ui.exportShown(app))).toEqual(Object.fromEntries(weights));

  await ui.button(app, "Train this").click();
  const shape = { features: 5, classes: ["no", "yes"] };
  await ui.giveData(app, table(shape, "train.csv"), table({ ...shape, rows: 50, seed: 7 }, "dev.csv"));
  await ui.setField(app, "Dev check every", 25);
  const before = await ui.score(app);
  await ui.train(app, 200);
  const devLoss = await ui.figure(app, "Dev loss");
  expect(devLoss).toBeLessThan(before.loss);
  expect(devLoss).toBeCloseTo((await ui.score(app)).loss, 2);
  await ui.region(app, "Curves").getByRole("img", { name: "Loss by step" }).hover();
  await expect(ui.region(app, "Curves")).toContainText(/dev[\d.]+at (75|100)/);
});

test("5. restore two checkpoints into one model", async ({ app }) => {
  const first = await trainedModel(app, 1);
  await ui.saveAs(app, "first");
  const second = await trainedModel(app, 2);
  // The second comes from elsewhere, with a scope of its own.
  await app.evaluate(async () => {
    const [latest] = await wr.library.list();
    await wr.library.save("second", await (await wr.library.load(`${latest?.id}`)).rename("fc2.", "tower/fc2."));
  });

  await ui.createRun(app, { model: "MLP", data: table(), seed: 3 });
  await ui.button(app, "Restore…").click();
  const dialog = restoreDialog(app);
  const from = dialog.getByLabel("From", { exact: true });
  await from.selectOption("first, step 30 (saved)");
  for (const name of ["fc2.weight", "fc2.bias"]) await dialog.getByLabel(name).uncheck();
  await expect(dialog.getByLabel("Outcome")).toContainText("2 restored, 2 missing");
  await ui.button(dialog, "Restore").click();
  await expect(dialog).toContainText("Restored 2 variables from first");

  await from.selectOption("second (saved)");
  for (const name of ["fc1.weight", "fc1.bias"]) await dialog.getByLabel(name).uncheck();
  await expect(dialog.getByLabel("Outcome")).toContainText("0 restored, 4 missing, 2 unused");
  await ui.button(dialog, "Take tower/fc2.weight").click();
  await expect(dialog.getByLabel("Outcome")).toContainText("1 restored, 3 missing, 1 unused");
  await dialog.getByLabel("Rename the scope").fill("tower/");
  await expect(dialog.getByLabel("Outcome")).toContainText("2 restored, 2 missing, 0 unused");
  await ui.button(dialog, "Restore").click();
  await expect(dialog).toContainText("Restored 2 variables from second");
  await ui.button(dialog, "Done").click();

  expect(await ui.hashesOfRun(app)).toEqual({ ...ui.only(first, "fc1."), ...ui.only(second, "fc2.") });
});
