// Saying how data is to be read, before there is a model.
import { expect, test } from "../support";
import * as ui from "./driver";
import { table } from "./tables";

test("the samples are a regression and a series, and each column's use can be changed", async ({ app }) => {
  await app.getByRole("tab", { name: "Train" }).click();
  const preview = ui.region(app, "Preview");
  await app.getByRole("radio", { name: "Daily sales" }).check();
  await ui.setField(app, "Window (rows)", 30);
  await expect(preview).toContainText("Windows of 30 rows with 2 features, 1 number to predict. 560 train, 70 dev");

  await app.getByRole("radio", { name: "House prices" }).check();
  await expect(preview).toContainText("7 features, 1 number to predict. 480 train");
  await expect(app.getByLabel("Task")).toHaveValue("Numbers");
  await app.getByText(/^Columns in use/).click();
  await app.getByLabel("kind", { exact: true }).selectOption("One number");
  await app.getByLabel("rooms", { exact: true }).selectOption("Left out");
  await app.getByLabel("age", { exact: true }).selectOption("Label");
  await expect(preview).toContainText("3 features, 2 numbers to predict.");
});

test("a task that does not fit can be taken back, and the classes put in another order", async ({ app }) => {
  await ui.describeRun(app, { model: "MLP", data: table() });
  await expect(app.getByLabel("Task")).toHaveValue("Classes");
  await app.getByLabel("Task").selectOption("Numbers");
  await expect(ui.region(app, "Data").getByRole("alert")).toContainText('"ash" is not a number');
  await expect(ui.button(app, "Start training")).toBeDisabled();
  await expect(app.getByLabel("Label column")).toHaveValue("label");

  await app.getByLabel("Task").selectOption("Automatic");
  await expect(ui.region(app, "Preview")).toContainText("3 classes");
  await app.getByText("How the files are read").click();
  await app.getByLabel("Order of the classes").fill("cedar\nash\nbirch");
  await app.getByLabel("Order of the classes").blur();
  await expect(app.getByRole("list", { name: /^Classes/ })).toHaveText(/^cedar.*ash.*birch/);
});
