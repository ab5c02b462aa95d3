// The user's own data, and other frameworks' checkpoints.
import { expect, fixturePaths, openApp, pickFiles, test } from "../support";
import * as ui from "./driver";
import { csv, table, tableLines } from "./tables";

test("a table is previewed and trained on, and resuming asks for it again", async ({ app, site }) => {
  const lines = tableLines();
  await ui.describeRun(app, { model: "MLP", data: csv("trees.csv", lines.with(5, "1,2,oops,4,ash")) });
  await expect(ui.region(app, "Data").getByRole("alert")).toContainText(/trees\.csv.*6.*x2/);
  await expect(ui.button(app, "Start training")).toBeDisabled();

  const european = lines.map((line) => line.replaceAll(",", ";").replaceAll(".", ","));
  await ui.chooseFrom(ui.button(app, "Choose the training set"), [csv("trees.csv", european)]);
  await ui.setField(app, "Test share (%)", 20);
  await expect(ui.region(app, "Preview")).toContainText("4 features, 3 classes. 210 train, 30 dev, 60 test.");
  await expect(app.getByLabel("Label column")).toHaveValue("label");
  await ui.button(app, "Create the model").click();
  await ui.train(app, 100);
  expect((await ui.score(app)).accuracy).toBe(100);
  const trained = await ui.hashesOfRun(app);

  await openApp(app, site);
  await app.getByRole("tab", { name: "Train" }).click();
  await ui.button(app, "Carry on with mlp").click();
  await expect(ui.trainTab(app).getByRole("status")).toContainText("trees.csv");
  await ui.giveData(app, table({ seed: 2 }));
  await expect(ui.button(app, "Train on it anyway")).toBeVisible();
  await ui.giveData(app, csv("trees.csv", european));
  await ui.expectState(app, "Ready");
  expect(await ui.hashesOfRun(app)).toEqual(trained);
});

test("a TensorFlow model gets a new head, trains on .npz data, and goes back under its names", async ({ app }) => {
  await pickFiles(app, fixturePaths("foreign/tf1-estimator-rgb"));
  const original = await ui.hashesOf(app, await ui.exportShown(app));
  await ui.button(app, "Train this").click();
  await ui.chooseFrom(ui.button(app, "Choose the training set"), fixturePaths("foreign/npz-rgb"));
  await expect(ui.region(app, "Preview")).toContainText("3×8×8 images, 3 classes");
  await expect(app.getByLabel("Test share (%)")).toBeHidden();
  await ui.button(app, "Use this data").click();

  await ui.button(app, "Edit layers").click();
  await ui.button(app, "Replace the head").click();
  await expect(app.getByRole("list", { name: "Removed" })).toContainText("dense_1.weight");
  await ui.button(app, "Apply").click();
  await expect(app.getByRole("dialog")).toBeHidden();
  await ui.setField(app, "Learning rate", 0.1);
  await ui.train(app, 200, ui.button(app, "Train only the new layers"));
  expect((await ui.score(app)).accuracy).toBeGreaterThan(90);

  await ui.button(app, "Export under the source's names").click();
  const exported = await ui.hashesOf(app, await ui.exportShown(app));
  for (const name of ["conv2d/kernel", "conv2d/bias", "dense/kernel", "dense/kernel/Adam_1"]) {
    expect(original).toHaveProperty([`old_scope/${name}`]);
    expect(exported[`old_scope/${name}`], name).toBe(original[`old_scope/${name}`]);
  }
});

test("what was assumed of a weights-only file is shown, and can be changed", async ({ app }) => {
  const folder = "checkpoints/mnist-tf1-mlp";
  const { mnist } = await app.evaluate((name) => expectedOf<{ mnist: { test_accuracy: number } }>(name), folder);
  // The .meta file would describe the layers.
  const weights = fixturePaths(folder).filter((path) => !path.endsWith(".meta"));
  await pickFiles(app, weights);
  await ui.button(app, "Train this").click();
  const report = app.getByRole("region", { name: /^Imported from/ });
  await expect(report).toContainText("ReLU");
  await expect(report).toContainText("pixel / 255");
  const guessed = await ui.score(app);
  expect(guessed.accuracy).toBeCloseTo(mnist.test_accuracy * 100, 1);

  await report.getByText(/^Other readings/).click();
  await report.getByRole("button", { name: /^Use / }).last().click();
  await expect(report).toContainText("as you set them");
  expect((await ui.score(app)).loss).not.toBe(guessed.loss);

  await ui.button(report, "Edit the assumptions…").click();
  const dialog = app.getByRole("dialog");
  await ui.setField(dialog, "Subtract", 50);
  await ui.button(dialog, "Import again").click();
  await expect(report.getByRole("alert")).toContainText(/guess|chance/);
});
