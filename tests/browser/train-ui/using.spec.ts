// Series, several labels at once, exports, and the ways into an import.
import { downloadBy, expect, fixturePaths, openDownload, pickFiles, test } from "../support";
import * as ui from "./driver";
import { smallResnet, writeFruitPhotos } from "./made-models";
import { csv, table, tableLines } from "./tables";

// A service worker would fetch the engine where a test cannot hold it back.
test.use({ serviceWorkers: "block" });

test("a series starts with an LSTM, and predicts the next row of a typed window", async ({ app }) => {
  await app.getByRole("tab", { name: "Train" }).click();
  await app.getByRole("radio", { name: "Daily sales" }).check();
  await ui.setField(app, "Window (rows)", 7);
  await expect(ui.region(app, "Preview")).toContainText("Windows of 7 rows");
  await expect(app.getByRole("radio", { name: /^LSTM/ })).toBeChecked();
  const next = Number((await app.getByText(/^To predict: /).innerText()).replace("To predict: ", ""));
  await ui.button(app, "Create the model").click();
  await ui.train(app, 300);

  const predict = ui.region(app, "Predict");
  const ask = async () => {
    await ui.button(predict, "Predict").click();
    return Number(await predict.getByLabel("Answer", { exact: true }).innerText());
  };
  await ui.button(predict, "Use an example").click();
  const answer = await ask();
  expect(Math.abs(answer - next)).toBeLessThan(25);

  const sales = predict.getByLabel("sales");
  const typed = await sales.inputValue();
  await sales.fill("80 90");
  await ui.button(predict, "Predict").click();
  await expect(predict.getByRole("alert")).toContainText("sales has 2 values, but needs 7");
  await sales.fill(typed.replaceAll(" ", ","));
  expect(await ask()).toBe(answer);
  await expect(predict.getByRole("alert")).toBeHidden();
});

test("a table with several yes-or-no labels is scored and answered label by label", async ({ app }) => {
  const rows = tableLines({ signal: 0 })
    .slice(1)
    .map((line) => line.split(",").slice(0, 3).map(Number));
  const lines = rows.map((row) => [...row, ...row.map((value) => Number(value > 0.5))].join());
  await ui.describeRun(app, { model: "MLP", data: csv("days.csv", ["heat,rain,wind,hot,wet,windy", ...lines]) });
  await app.getByLabel("Task").selectOption("Yes or no");
  await expect(ui.region(app, "Preview")).toContainText("3 features, 3 yes-or-no labels");
  await ui.button(app, "Create the model").click();
  await ui.train(app, 300);
  expect((await ui.score(app)).accuracy).toBeGreaterThan(90);
  await expect(app.getByRole("table", { name: "Scores by label" }).getByRole("row")).toHaveCount(4);

  const predict = ui.region(app, "Predict");
  for (const [name, value] of Object.entries({ heat: 0.9, rain: 0.1, wind: 0.9 }))
    await ui.setField(predict, name, value);
  await ui.button(predict, "Predict").click();
  await expect(predict.getByLabel("Answer", { exact: true })).toHaveText(/^hot\W+windy$/);
  await app.setViewportSize({ width: 360, height: 740 });
  await expect.poll(() => ui.trainTab(app).evaluate((tab) => tab.scrollWidth)).toBeLessThanOrEqual(360);
});

test("a run is exported as ONNX with its class names, and for PyTorch with its model.py", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table() });
  await ui.train(app, 20);
  const dialog = app.getByRole("dialog", { name: "Export" });
  const download = () => downloadBy(dialog.getByRole("button", { name: "Download" }).first());

  await ui.button(app, "Export as ONNX").click();
  await expect(dialog).toContainText("onnxruntime");
  const onnx = await download();
  expect(onnx.name).toBe("mlp.onnx");
  expect(await (await openDownload(app, onnx)).evaluate(({ format }) => format)).toBe("onnx");
  expect(onnx.buffer.toString("latin1")).toMatch(/ash.*birch.*cedar/);
  if (await dialog.isVisible()) await app.keyboard.press("Escape");

  await ui.button(app, "Export for PyTorch").click();
  await expect(dialog).toContainText("from model import Model");
  expect((await download()).buffer.toString("latin1")).toMatch(/class Model\(.*model\.py/s);
});

test("a guess can be made again for another loss, and cancelled on the way", async ({ app }) => {
  await pickFiles(app, fixturePaths("foreign/pytorch-square-mlp"));
  await ui.button(app, "Train this").click();
  const card = app.getByRole("region", { name: /^Imported from/ });
  const again = card.getByLabel("Guess again, as trained with");
  await expect(again).toHaveValue("cross-entropy");

  await app.context().route(/\.wasm$/, () => {});
  await again.selectOption("mse");
  await expect(app.getByRole("region", { name: /^Preparing/ })).toBeVisible();
  await ui.button(app, "Cancel").click();
  await app.context().unrouteAll();
  await expect(again).toHaveValue("cross-entropy");

  await again.selectOption("mse");
  await expect(app.getByLabel("Loss", { exact: true })).toHaveValue("mse");
  await ui.train(app, 2);
  expect(await ui.figure(app, "Dev accuracy")).toBeGreaterThan(30);
});

test("photos that are chosen first lead to a pretrained model and its new head", async ({ app }, info) => {
  const photos = info.outputPath("fruit");
  await writeFruitPhotos(app, photos, { train: 8, val: 3 });
  await app.getByRole("tab", { name: "Train" }).click();
  await app.getByRole("radio", { name: "Your own files" }).check();
  await ui.chooseFolder(app, photos);
  await expect(ui.button(app, "Open a pretrained model")).toBeEnabled();
  await ui.chooseFrom(ui.button(app, "Open a pretrained model"), smallResnet());
  await expect(ui.button(app, "Train a new head")).toBeEnabled();
  await ui.button(app, "Train a new head").click();
  await expect(ui.button(app, "Unfreeze the last block")).toBeVisible();
  await expect(ui.region(app, "Data")).toContainText("3×64×64 images, 3 classes");
  expect((await ui.score(app)).accuracy).toBeGreaterThan(85);
});
