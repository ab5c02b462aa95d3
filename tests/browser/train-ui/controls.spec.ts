// The controls of a run: its layers, its settings, and starting and stopping it.
import { expect, openApp, test } from "../support";
import * as ui from "./driver";
import { table } from "./tables";

// A service worker would fetch the engine where a test cannot hold it back.
test.use({ serviceWorkers: "block" });

test("pause, resume and stop, with the rate and the schedule changed on the way", async ({ app }) => {
  await ui.createRun(app, { data: table() });
  await ui.trainEndlessly(app);
  await ui.setField(app, "Learning rate", 0.02);
  await expect.poll(() => ui.figure(app, "Rate now")).toBe(0.02);
  await ui.setField(app, "Learning rate", 0);
  await expect(ui.region(app, "Settings").getByRole("alert")).toContainText("above 0");
  await ui.setField(app, "Learning rate", 0.02);

  await app.getByRole("tab", { name: "Variables" }).click();
  await expect(ui.region(app, "Training")).toContainText(/softmaxStep [\d,]+/);
  await ui.button(app, "Show").click();
  const pausedAt = await ui.pause(app);
  await ui.button(app, "Resume").click();
  await ui.reachStep(app, pausedAt + 1);
  await ui.button(app, "Stop").click();
  await ui.expectState(app, "Ready");

  await app.getByLabel("Schedule").selectOption("Step");
  await ui.setField(app, "Every (steps)", 10);
  await ui.train(app, 20);
  expect(await ui.figure(app, "Rate now")).toBe(0.005);
  await app.getByLabel("Schedule").selectOption("Cosine");
  await ui.train(app, 10);
  expect(await ui.figure(app, "Rate now")).toBe(0.01);
});

test("a reload keeps a paused run's goal, and an edit that was not trained on", async ({ app, site }) => {
  await ui.createRun(app);
  await ui.trainEndlessly(app);
  await ui.reachStep(app, 1);
  const pausedAt = await ui.pause(app);
  await openApp(app, site);
  await expect(ui.region(app, "Training")).toContainText(
    `left at step ${pausedAt.toLocaleString("en")} of 900,000,000`,
  );
  await ui.button(app, "Continue").click();
  await ui.reachStep(app, pausedAt + 1);

  await ui.fromMenu(ui.button(app, "Add a layer"), "Dense");
  await ui.button(app, "Apply").click();
  await expect(app.getByRole("dialog")).toBeHidden();
  await expect(ui.region(app, "In this browser")).toContainText("softmax before the change");
  const edited = await ui.hashesOfRun(app);
  await openApp(app, site);
  await ui.button(app, "Continue").click();
  await ui.expectState(app, "Ready");
  expect(await ui.hashesOfRun(app)).toEqual(edited);
  await expect(ui.button(app, "Train only the new layers")).toBeVisible();
});

test("early stopping ends a run that overfits, and offers its best checkpoint", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table({ signal: 0 }) });
  await ui.setField(app, "Stop early after", 3);
  await ui.setLength(app, 1_000_000);
  await ui.button(app, "Start").click();
  const notice = await app.getByText(/^Stopped early/).innerText();
  const [stoppedAt = 0, bestAt] = [...notice.matchAll(/step (\d+)/g)].map(([, step]) => Number(step));
  expect(bestAt).toBe(stoppedAt - 3 * 20);
  await ui.button(app, "Open the best checkpoint").click();
  await expect(ui.header(app)).toContainText(`from mlp, step ${bestAt}`);
  expect(await ui.figure(app, "Step")).toBe(bestAt);
});

test("a custom model takes every type of layer, and an impossible one is refused by name", async ({ app }) => {
  await ui.describeRun(app, { model: "Custom" });
  await ui.button(app, "Create the model").click();
  const editor = app.getByRole("dialog", { name: "Edit layers" });
  await ui.fromMenu(ui.button(editor, "Insert before layer 2"), "Convolution");
  await expect(editor.getByRole("alert")).toContainText(/conv1.*needs an image/);
  await expect(ui.button(editor, "Apply")).toBeDisabled();
  await ui.button(editor, "Move layer 2 up").click();
  await ui.setField(editor, "Filters", 2);
  for (const type of ["Average pool", "Max pool", "Dropout", "Sigmoid", "Tanh", "GELU", "Batch norm"]) {
    await ui.fromMenu(ui.button(editor, "Insert before layer 2"), type);
  }
  await ui.button(editor, "Apply").click();
  await expect(editor).toBeHidden();
  await app.getByLabel("Optimizer").selectOption("AdamW");
  await ui.train(app, 3);

  const names = Object.keys(await ui.hashesOfRun(app));
  expect(names).toEqual(expect.arrayContaining(["conv1.weight", "bn1.running_var", "optimizer.fc2.bias.exp_avg"]));
  await expect(ui.region(app, "Layers").getByRole("listitem")).toHaveCount(13);
  await expect(ui.region(app, "Layers")).toContainText("Average pool 2×22×7×7");
});

test("Best accuracy comes with its own schedule, and loading can be cancelled", async ({ app }) => {
  await ui.describeRun(app, { model: "Best accuracy" });
  await app.context().route(/\.wasm$/, () => {});
  await ui.button(app, "Start training").click();
  await expect(app.getByRole("progressbar", { name: "Loading the training engine" })).toBeVisible();
  await ui.button(app, "Cancel").click();
  await app.context().unrouteAll();

  await ui.button(app, "Create the model").click();
  await ui.expectState(app, "Ready");
  const { epochs, settings } = await app.evaluate(() => wr.presetPlan("best"));
  await expect(app.getByLabel("Train for")).toHaveValue(`${epochs}`);
  await expect(app.getByLabel("Schedule")).toHaveValue(`${settings.schedule?.type}`);
  await expect(app.getByLabel("Learning rate")).toHaveValue(`${settings.optimizer?.learningRate}`);
});
