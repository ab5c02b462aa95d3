// From a table to numbers and yes-or-no answers that can be used.
import { expect, openApp, test } from "../support";
import * as ui from "./driver";
import { rents } from "./made-models";
import { table } from "./tables";

test("a regression shows its errors in the label's units, and predicts later without its data", async ({
  app,
  site,
}) => {
  await ui.describeRun(app, { model: "MLP", data: rents() });
  await ui.button(app, "Start training").click();
  await ui.reachStep(app, 1);
  await ui.expectState(app, "Ready");
  await expect.poll(async () => Number(await app.getByLabel("test R²").innerText())).toBeGreaterThan(0.95);
  expect(await ui.figure(app, "Dev R²")).toBeGreaterThan(0.95);
  const mae = async (name: string) => Number(await app.getByRole("row", { name }).getByRole("cell").nth(1).innerText());
  // The noise alone gives 33.
  expect(await mae("This model")).toBeGreaterThan(20);
  expect(await mae("This model")).toBeLessThan(60);
  expect(await mae("Always the mean")).toBeGreaterThan(200);
  await expect(app.getByRole("img", { name: "Predicted against true" })).toBeVisible();
  await expect(app.getByRole("img", { name: "R² by step" })).toBeVisible();
  await expect(ui.region(app, "Worst rows").getByRole("row")).toHaveCount(9);

  const predict = ui.region(app, "Predict");
  const ask = async () => {
    await ui.setField(predict, "area", 50);
    await ui.button(predict, "Predict").click();
    await expect(predict.getByRole("alert")).toHaveText("Fill in rooms.");
    await ui.setField(predict, "rooms", 2);
    await predict.getByLabel("district").selectOption("centre");
    await ui.button(predict, "Predict").click();
    return Number(await predict.getByLabel("Answer", { exact: true }).innerText());
  };
  const answer = await ask();
  expect(Math.abs(answer - (300 + 12 * 50 + 80 * 2 + 150))).toBeLessThan(50);
  const trained = await ui.hashesOfRun(app);

  await openApp(app, site);
  await ui.button(app, "Continue").click();
  await ui.button(app, "Predict without it").click();
  expect(await ask()).toBe(answer);

  await ui.button(app, "Choose data to train on").click();
  await ui.giveData(app, rents());
  await expect(ui.button(ui.header(app), "Start")).toBeVisible();
  expect(await ui.hashesOfRun(app)).toEqual(trained);
});

test("the loss, optimizer and clipping can be set, and a loss that cannot work is refused", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table({ classes: ["no", "yes"] }) });
  const loss = app.getByLabel("Loss", { exact: true });
  await loss.selectOption("Binary cross-entropy");
  await ui.button(app, "Edit layers").click();
  await ui.setField(app.getByRole("listitem", { name: "Layer 4" }), "Units", 1);
  await ui.button(app, "Apply").click();
  await expect(app.getByRole("dialog")).toBeHidden();
  await loss.selectOption("Cross-entropy");
  await expect(ui.region(app, "Messages")).toContainText("2 classes");
  await expect(loss).toHaveValue("binary-cross-entropy");

  await app.getByLabel("Optimizer").selectOption("SGD");
  await ui.setField(app, "Momentum", 0.9);
  await app.getByLabel("Nesterov").check();
  await app.getByLabel("Gradient clipping").selectOption("Joint norm");
  await ui.setField(app, "Clip to", 0.5);
  await ui.train(app, 50);
  expect((await ui.score(app)).accuracy).toBe(100);
  expect(await ui.settingsOfRun(app)).toMatchObject({
    optimizer: { name: "sgd", momentum: 0.9, nesterov: true },
    clipping: { type: "global-norm", limit: 0.5 },
  });
});
