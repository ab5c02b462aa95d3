// Models with branches: making one in the editor, and bringing one in.
import type { Locator } from "@playwright/test";
import { expect, pickFiles, test } from "../support";
import * as ui from "./driver";
import { modelWithLambda } from "./made-models";
import { table } from "./tables";

test("the editor wires a residual block with a shared layer, which then has a rate of its own", async ({ app }) => {
  await ui.describeRun(app, { model: "Custom", data: table() });
  await ui.button(app, "Create the model").click();
  const editor = app.getByRole("dialog", { name: "Edit layers" });
  const layer = (number: number) => editor.getByRole("listitem", { name: `Layer ${number}`, exact: true });
  const insert = async (before: number, kind: string): Promise<Locator> => {
    await ui.fromMenu(ui.button(editor, `Insert before layer ${before}`), "All kinds…");
    await ui.button(app.getByRole("dialog", { name: "Choose a layer" }), kind).click();
    return layer(before);
  };

  await ui.setField(await insert(4, "Dense"), "Units", 128);
  await insert(5, "PReLU");
  await ui.setField(await insert(6, "Dense"), "Units", 128);
  await ui.button(editor, "More of layer 6").click();
  await layer(6).getByLabel("Variables").selectOption("Those of 4. fc3");
  await (await insert(7, "Add")).getByLabel("Input 2").selectOption("1. Flatten");
  await expect(editor.getByRole("alert")).toContainText("cannot combine 128 with 4");
  await layer(7).getByLabel("Input 2").selectOption("3. ReLU");
  await layer(4).getByLabel("Name").fill("inner");
  await layer(4).getByLabel("Units").fill("many");
  await expect(layer(4)).toContainText("A whole number");
  await ui.setField(layer(4), "Units", 128);
  await ui.button(editor, "Apply").click();
  await expect(editor).toBeHidden();
  await expect(ui.region(app, "Layers")).toContainText("Dense, shares inner");
  await expect(ui.region(app, "Layers")).toContainText("Reads fc4 and relu1");

  await app.getByLabel("Give a layer or block its own rate").selectOption("Block 1");
  await ui.setField(app.getByRole("listitem", { name: "Block 1" }), "Rate", 0);
  const before = await ui.hashesOfRun(app);
  await ui.train(app, 5);
  const after = await ui.hashesOfRun(app);
  const weights = Object.keys(before).filter((name) => name.endsWith(".weight"));
  expect(weights.filter((name) => after[name] === before[name]).sort()).toEqual(["inner.weight", "prelu1.weight"]);
  expect(weights).toHaveLength(4);
});

test("an import names its obstacle first, and takes a stand-in and a choice of output", async ({ app }) => {
  await pickFiles(app, modelWithLambda());
  await ui.button(app, "Train this").click();
  await expect(app.getByRole("list", { name: "Obstacles" })).toContainText("rescale");
  await expect(ui.button(app, "Use this data")).toBeHidden();

  await app.getByLabel("Output to train").selectOption("triple");
  await ui.button(app, "Say what it does").click();
  await ui.setField(app, "Multiply by", 0.5);
  await ui.setField(app, "Then add", -1);
  await ui.button(app, "Predict without data").click();
  const predict = ui.region(app, "Predict");
  await predict.getByRole("textbox").fill("10");
  await ui.button(predict, "Predict").click();
  await expect(predict.getByLabel("Answer", { exact: true })).toHaveText("12");
});
