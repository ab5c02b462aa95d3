// The model that trains must be the one that the user meant.
import { downloadBy, expect, fixturePaths, openApp, pickFiles, test } from "../support";
import { safetensorsFile, type Tensor } from "../support/made-files";
import * as ui from "../train-ui/driver";
import { csv, table, tableLines } from "../train-ui/tables";
import * as runs from "./helpers";

test("a layer is new until it has trained", async ({ app }) => {
  const badges = ui.region(app, "Layers").getByText("new", { exact: true });
  await ui.createRun(app, { model: "MLP", data: table() });
  await ui.train(app, 20);
  await runs.addLayer(app, "Dense");
  await runs.addLayer(app, "Batch norm");
  await expect(badges).toHaveCount(2);
  await ui.train(app, 20, ui.button(app, "Train only the new layers"));
  expect(Object.keys((await runs.recordsOfRun(app)).run.frozen)).toEqual(["fc1", "fc2"]);
  await expect(badges).toHaveCount(0);
});

test("other data leaves an import's layers, corrections and locks as they are", async ({ app }) => {
  await runs.importOn(app, [runs.treeModel()]);
  await ui.button(app, "Edit the assumptions…").click();
  await app.getByLabel("Type of layer 2").selectOption("Tanh");
  await ui.button(app, "Import again").click();
  await expect(runs.importCard(app)).toContainText("as you set them");
  await ui.button(app, "Freeze fc1").click();
  await expect(ui.button(app, "Freeze fc1")).toHaveAttribute("aria-pressed", "true");
  const before = await runs.recordsOfRun(app);
  expect(before.model.layers[1].type).toBe("tanh");

  await runs.changeData(app, table({ signal: 0, classes: ["fig", "pear", "plum"] }, "fruit.csv"));
  const after = await runs.recordsOfRun(app);
  expect(after.model).toEqual(before.model);
  expect(Object.keys(after.run.frozen)).toEqual(["fc1"]);
});

test("the order of the classes that fits the outputs is suggested", async ({ app }) => {
  await runs.importOn(app, [runs.treeModel([2, 0, 1])]);
  expect((await ui.score(app)).accuracy).toBe(0);
  await expect(runs.importCard(app)).toContainText("stand for cedar, ash, birch");
  await ui.button(app, "Use this order").click();
  await expect(app.getByLabel("test accuracy")).toHaveText("100.00%");
  await expect(ui.button(app, "Use this order")).toBeHidden();
});

test("other classes get a head of their own, under whatever label and order of columns", async ({ app }) => {
  const outputs = async () => {
    const { model, run } = await runs.recordsOfRun(app);
    return { units: model.layers.at(-1).units, classes: run.data.schema.classes };
  };
  await ui.createRun(app, { model: "MLP", data: table() });
  await ui.train(app, 60);
  const body = ui.only(await ui.hashesOfRun(app), "fc1.");

  const two = table({ classes: ["other", "birch"] }, "two.csv");
  await runs.changeData(app, two);
  expect((await outputs()).classes).toEqual(["other", "birch", "cedar"]);
  expect((await ui.score(app)).accuracy).toBe(100);
  await runs.openRuns(app).first().click();
  await runs.changeData(app, two, "Use it with a new head");
  expect(await outputs()).toEqual({ units: 2, classes: ["birch", "other"] });

  const lines = tableLines({ classes: ["a", "b", "c", "d"] }).with(0, "x0,x1,x2,x3,grade");
  const reversed = lines.map((line) => line.split(",").toReversed().join());
  await runs.changeData(app, csv("four.csv", reversed), "Use it with a new head");
  expect(await outputs()).toEqual({ units: 4, classes: ["a", "b", "c", "d"] });
  expect(ui.only(await ui.hashesOfRun(app), "fc1.")).toEqual(body);
  await ui.button(app, "Preview").click();
  await expect(ui.region(app, "First rows").getByRole("columnheader")).toHaveText([/grade/, "x0", "x1", "x2", "x3"]);
});

test("Replace the last layer takes the file that is shown", async ({ app }) => {
  await pickFiles(app, [runs.treeModel()]);
  await ui.button(app, "Train this").click();
  await ui.giveData(app, table({ classes: [..."abcd"] }, "four.csv"));
  await expect(ui.button(app, "Replace the last layer")).toBeVisible();
  await ui.chooseFrom(ui.button(app, "Choose the training set"), [table({ classes: [..."abcde"] }, "five.csv")]);
  await ui.button(app, "Replace the last layer").click();
  await expect(ui.region(app, "Data")).toContainText(/five\.csv.*5 classes/);
});

test("kernels in TensorFlow's layout are converted, and a lone square one is asked about", async ({ app }) => {
  const transposed = ({ shape: [rows, columns], values }: Tensor) =>
    runs.matrix(columns, rows, (column, row) => values[row * columns + column]);
  const kernels = Object.entries(runs.treeWeights()).map(([layer, weight]): [string, Tensor] => [
    `${layer}/kernel`,
    transposed(weight),
  ]);
  await runs.importOn(app, [runs.treeModel()]);
  const original = await ui.hashesOfRun(app);
  const dialog = app.getByRole("dialog");
  const restore = ui.button(dialog, "Restore");

  await ui.button(app, "Restore…").click();
  await ui.chooseFrom(ui.button(dialog, "Open a file…"), [safetensorsFile("all.safetensors", kernels)]);
  await ui.button(dialog, "Take all 3 near matches").click();
  await expect(dialog.getByText("converted from TensorFlow's layout")).toHaveCount(3);
  await restore.click();
  await expect(dialog).toContainText("Restored 3 variables");

  await ui.chooseFrom(ui.button(dialog, "Open a file…"), [safetensorsFile("square.safetensors", kernels.slice(1, 2))]);
  await ui.button(dialog, "Take fc2/kernel").click();
  await expect(dialog).toContainText("fc2.weight fits whether it is transposed or not");
  await expect(restore).toBeDisabled();
  await dialog.getByLabel("Layout").selectOption("tensorflow");
  await restore.click();
  await expect(dialog).toContainText("Restored 1 variable");
  await ui.button(dialog, "Done").click();
  expect(await ui.hashesOfRun(app)).toEqual(original);
});

test("a Keras model keeps its .keras export under another scaling, and restores from it", async ({ app }) => {
  await pickFiles(app, fixturePaths("checkpoints/mnist-keras-cnn"));
  await ui.button(app, "Train this").click();
  await ui.button(app, "Edit the assumptions…").click();
  await app.getByLabel("Input scaling", { exact: true }).selectOption("From -1 to 1");
  await ui.button(app, "Import again").click();
  await expect(runs.importCard(app)).toContainText("as you set them");
  const weights = ui.only(await ui.hashesOfRun(app), "weight");

  await ui.button(app, "Export under the source's names").click();
  await ui.button(app, "Export…").click();
  await app.getByRole("radio", { name: /^Keras/ }).check();
  const exported = await downloadBy(app.getByRole("dialog").getByRole("button", { name: "Download" }).first());
  expect(exported.name).toMatch(/\.keras$/);
  await app.keyboard.press("Escape");

  await app.getByRole("tab", { name: "Train" }).click();
  await ui.button(app, "Restore…").click();
  const dialog = app.getByRole("dialog");
  await ui.chooseFrom(ui.button(dialog, "Open a file…"), [exported]);
  await expect(dialog.getByLabel("Outcome")).toContainText(/^[1-9]\d* restored, 0 missing, 0 unused, 0 of/);
  await ui.button(dialog, "Restore").click();
  await ui.button(dialog, "Done").click();
  expect(ui.only(await ui.hashesOfRun(app), "weight")).toEqual(weights);
});

test("Use takes the other order of flattening, although the layers are the same", async ({ app }) => {
  const model = safetensorsFile("colours.safetensors", [
    ["conv.weight", { ...runs.matrix(3, 3, (filter, channel) => filter === channel), shape: [3, 3, 1, 1] }],
    ["fc.weight", runs.matrix(3, 192, (colour, input) => (Math.floor(input / 64) === colour ? 0.1 : 0))],
  ]);
  await pickFiles(app, [model]);
  await ui.button(app, "Train this").click();
  await ui.chooseFrom(ui.button(app, "Choose the training set"), fixturePaths("foreign/npz-rgb"));
  await ui.button(app, "Use this data").click();
  await ui.button(app, "Edit the assumptions…").click();
  await ui.button(app, "Import again").click();
  await expect(runs.importCard(app)).toContainText("as you set them");
  const before = await ui.score(app);
  await app.getByText(/^Other readings/).click();
  await ui.button(app, "Use Flatten order: row, column, channel").click();
  await expect.poll(async () => (await ui.score(app)).loss).toBeGreaterThan(before.loss);
});

test("resuming names every file that it needs, and the one that is missing or differs", async ({ app, site }) => {
  const dev = table({ rows: 30, seed: 5 }, "held-out.csv");
  await ui.describeRun(app, { data: table() });
  await ui.chooseFrom(ui.button(app, "Choose the dev set"), [dev]);
  await ui.button(app, "Create the model").click();
  await ui.train(app, 20);
  await openApp(app, site);
  await ui.button(app, "Continue").click();
  await expect(ui.trainTab(app).getByRole("status")).toContainText(
    "trees.csv (training set) and held-out.csv (dev set)",
  );

  const alert = ui.trainTab(app).getByRole("alert");
  await ui.giveData(app, table());
  await expect(alert).toContainText("The dev file, held-out.csv, is missing");
  await ui.giveData(app, table(), table({ rows: 30, seed: 6 }, "other.csv"));
  await expect(alert).toContainText("The dev file, other.csv, differs");
  await expect(alert).not.toContainText("The training file");
  await ui.giveData(app, table(), dev);
  await ui.expectState(app, "Ready");
});

test("renamed convolution kernels, flattened inputs and their slots are converted as an import does", async ({
  blank,
}) => {
  const found = await blank.evaluate(async () => {
    const from = await openCase("foreign/tf1-estimator-rgb");
    const data = { train: await caseFiles("foreign/npz-rgb") };
    const imported = await wr.createTrainer({ from, data, backend: "cpu" });
    let renamed = from;
    for (const { name, source } of imported.imported?.variables ?? []) renamed = await renamed.rename(source, name);
    const fresh = await wr.createTrainer({ model: imported.model, data, backend: "cpu" });
    const asItIs = await fresh.restore(renamed, { dryRun: true });
    const report = await fresh.restore(renamed, { layout: "auto" });
    const names = report.converted.flatMap((name) => [name, `optimizer.${name}.exp_avg_sq`]);
    const hashes = [];
    for (const trainer of [imported, fresh]) {
      const checkpoint = await trainer.checkpoint();
      hashes.push(await Promise.all(names.map(async (name) => sha256(await checkpoint.read(name)))));
    }
    return { asItIs, report, hashes };
  });
  expect(found.asItIs.mismatched).toContain("conv2d.weight");
  expect(found.report).toMatchObject({ converted: ["conv2d.weight", "dense.weight", "dense_1.weight"], missing: [] });
  expect(found.hashes[1]).toEqual(found.hashes[0]);
});
