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
  await ui.chooseFrom(ui.button(app, "Choose the training set"), [table({ seed: 2 })]);
  await ui.button(app, "Use this data").click();
  await expect(ui.button(app, "Train on it anyway")).toBeVisible();
  await ui.chooseFrom(ui.button(app, "Choose the training set"), [csv("trees.csv", european)]);
  await ui.button(app, "Use this data").click();
  await ui.expectState(app, "Ready");
  expect(await ui.hashesOfRun(app)).toEqual(trained);
});

test("a TensorFlow model that does not fit MNIST trains on CSV files, and keeps its names", async ({ app }) => {
  await pickFiles(app, fixturePaths("checkpoints/tf1-adam"));
  await ui.button(app, "Train this").click();
  const shape = { features: 5, classes: ["no", "yes"] };
  await ui.chooseFrom(ui.button(app, "Choose the training set"), [table(shape, "train.csv")]);
  await ui.chooseFrom(ui.button(app, "Choose the dev set"), [table({ ...shape, rows: 50, seed: 7 }, "dev.csv")]);
  await ui.button(app, "Use this data").click();
  await ui.expectState(app, "Ready");
  const before = await ui.score(app);
  await ui.train(app, 300);
  expect((await ui.score(app)).loss).toBeLessThan(before.loss);

  await ui.button(app, "Export under the source's names").click();
  const names = Object.keys(await ui.hashesOf(app, await ui.exportShown(app)));
  expect(names).toEqual(expect.arrayContaining(["weights/W1", "biases/b3", "weights/W1/Adam_1"]));
});

test("what was assumed of a weights-only file is shown, and can be changed", async ({ app }) => {
  const folder = "checkpoints/mnist-tf1-mlp";
  const { mnist } = await app.evaluate((name) => expectedOf<{ mnist: { test_accuracy: number } }>(name), folder);
  await pickFiles(app, fixturePaths(folder));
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
