// From a pretrained model and a folder of photos to answers, by clicking.
import { join } from "node:path";
import { downloadBy, expect, pickFiles, test } from "../support";
import * as ui from "./driver";
import { smallResnet, writeFruitPhotos } from "./made-models";

test("a pretrained model gets a new head, then a last block, and names new photos", async ({ app }, info) => {
  const photos = info.outputPath("fruit");
  await writeFruitPhotos(app, photos);
  const files = smallResnet();
  const original = await ui.hashesOf(app, ...files);
  const changed = async () => {
    const now = await ui.hashesOfRun(app);
    return Object.keys(original).filter((name) => now[name] !== original[name]);
  };

  await pickFiles(app, files);
  await ui.button(app, "Train this").click();
  await ui.chooseFolder(app, photos);
  await ui.button(app, "Train a new head").click();
  await ui.reachStep(app, 90);
  const unfreeze = ui.button(app, "Unfreeze the last block");
  await expect(unfreeze).toBeVisible();
  expect((await ui.score(app)).accuracy).toBeGreaterThan(90);
  expect(await changed()).toEqual(["fc.weight", "fc.bias"]);
  await expect(ui.button(app, "Freeze layer4")).toHaveAttribute("aria-pressed", "true");

  await unfreeze.click();
  await expect(ui.button(app, "Freeze layer4")).toHaveAttribute("aria-pressed", "mixed");
  await expect(app.getByRole("listitem", { name: "layer4.1" }).getByLabel("Rate")).toHaveValue("0.0001");
  await ui.reachStep(app, 99);
  await ui.expectState(app, "Ready");
  const moved = new Set((await changed()).map((name) => name.replace(/\.[^.]+$/, "")));
  expect([...moved]).toEqual(["layer4.1.conv1", "layer4.1.bn1", "layer4.1.conv2", "layer4.1.bn2", "fc"]);

  const predict = ui.region(app, "Predict");
  await ui.chooseFrom(ui.button(predict, "Choose files"), [join(photos, "val/plum/0.jpg")]);
  await expect(predict.getByLabel("Answer", { exact: true })).toHaveText("plum");
  await ui.chooseFrom(ui.button(predict, "Choose a folder"), join(photos, "val/lime"));
  await expect(predict).toContainText("8 answers");
  const { buffer } = await downloadBy(ui.button(predict, "Download as CSV"));
  expect(buffer.toString().match(/\.jpg,lime,/g)).toHaveLength(8);

  await app.getByLabel("Random flips").check();
  await ui.setField(app, "Random crop", 20);
  await ui.button(app, "Freeze layer1").click();
  await expect(ui.button(app, "Freeze layer1")).toHaveAttribute("aria-pressed", "false");
  await ui.train(app, 1);
  expect((await changed()).filter((name) => /^layer[123].*conv/.test(name))).toEqual([
    "layer1.0.conv1.weight",
    "layer1.0.conv2.weight",
    "layer1.1.conv1.weight",
    "layer1.1.conv2.weight",
  ]);
  expect(await ui.settingsOfRun(app)).toMatchObject({ flip: true, crop: 0.2 });
});
