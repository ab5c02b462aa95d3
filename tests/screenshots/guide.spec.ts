// Makes the pictures in docs/images by using the built site: `npm run build && npm run screenshots`. Needs pngquant.
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { ROOT, run } from "../../scripts/lib/shell.mjs";
import { expect, fixturePaths, pickFiles, test } from "../browser/support";
import * as ui from "../browser/train-ui/driver";
import { rents, smallResnet, writeFruitPhotos } from "../browser/train-ui/made-models";

async function shoot(page: Page, name: string, part: Page | Locator = page): Promise<void> {
  await page.mouse.move(0, 0);
  await expect(ui.region(page, "Messages").getByRole("status")).toHaveCount(0);
  await page.evaluate(() => (document.activeElement as HTMLElement | null)?.blur());
  const path = join(ROOT, "docs/images", `${name}.png`);
  await part.screenshot({ path });
  run("pngquant", ["--force", "--strip", "--nofs", "--speed=1", "--output", path, path]);
}

// A browser that keeps the library, as it does for a site that is visited often, so that no warning shows.
test.beforeEach(({ app }) => app.evaluate(() => void Object.assign(navigator.storage, { persist: async () => true })));

test("overview", async ({ app }) => {
  await app.setViewportSize({ width: 1440, height: 880 });
  await pickFiles(app, fixturePaths("checkpoints/mnist-keras-cnn"));
  await pickFiles(app, fixturePaths("checkpoints/mnist-tf1-mlp"));
  await expect(ui.region(app, "Opened")).toContainText("TensorFlow");
  await ui.button(app, "Weightroom").click();
  await ui.button(app, "Train MNIST").click();
  await ui.reachStep(app, 1300);
  await ui.saveAs(app, "early");
  await ui.reachStep(app, 4295);
  await ui.expectState(app, "Ready");
  await ui.score(app);
  const arc = Array.from({ length: 14 }, (_, at) => 3.4 + at * 0.28);
  const bowl = arc.flatMap((angle) => [0.5 + 0.32 * Math.cos(angle), 0.28 + 0.28 * Math.sin(angle)]);
  await ui.draw(app, [[...bowl, 0.48, 0.72, 0.14, 1, 0.5, 0.97, 0.9, 1]], 0.19);
  await expect(app.getByLabel("Recognised as")).toHaveText("2");
  await ui.trainTab(app).evaluate((panel) => panel.scrollTo(0, 0));
  await shoot(app, "overview");
});

test("copy", async ({ app }) => {
  await app.setViewportSize({ width: 1440, height: 740 });
  await ui.createRun(app, { model: "MLP" });
  await ui.train(app, 1718);
  await ui.button(app, "Duplicate").click();
  await expect(ui.header(app).getByRole("heading")).toHaveText("mlp copy");
  await ui.setField(app, "Learning rate", 0.0001);
  await ui.train(app, 2577);
  await ui.button(app, "mlp").click();
  await ui.train(app, 2577);
  await ui.score(app);
  await app.getByLabel("Overlay all runs").check();
  await ui.trainTab(app).evaluate((panel) => panel.scrollTo(0, 0));
  await shoot(app, "copy");
});

test("add a layer", async ({ app }) => {
  await app.setViewportSize({ width: 1440, height: 900 });
  await app.getByRole("button", { name: /^How do I add a layer/ }).click();
  await ui.fromMenu(ui.button(app, "Add a layer"), "Dense");
  await ui.button(app, "Apply").click();
  await expect(app.getByRole("dialog")).toBeHidden();
  await ui.setField(app, "Learning rate", 0.005);
  await ui.train(app, 1720, ui.button(app, "Train only the new layers"));
  await ui.score(app);
  await ui.trainTab(app).evaluate((panel) => panel.scrollTo(0, 0));
  await shoot(app, "add-layer");
});

test("some variables", async ({ app }) => {
  await app.setViewportSize({ width: 1280, height: 620 });
  await ui.createRun(app, { model: "CNN" });
  await ui.train(app, 430);
  await ui.fromMenu(ui.button(app, "More for this run"), "Look inside");
  for (const name of ["conv1.bias", "conv1.weight"]) {
    await app.getByRole("checkbox", { name: `Select ${name}`, exact: true }).check();
  }
  await shoot(app, "some-variables");
});

test("Adam's slots", async ({ app }) => {
  await app.setViewportSize({ width: 1280, height: 620 });
  await app.getByRole("button", { name: /^What are b1\/Adam/ }).click();
  const slot = app.getByRole("checkbox", { name: "Select biases/b1/Adam", exact: true });
  await app.getByRole("row").filter({ has: slot }).click();
  await expect(app.getByText(/running mean of/)).toBeVisible();
  await shoot(app, "adam-slots");
});

test("two checkpoints", async ({ app }) => {
  for (const [seed, name] of ["body", "head"].entries()) {
    await ui.createRun(app, { model: "MLP", seed });
    await ui.train(app, 100);
    await ui.saveAs(app, name);
  }
  await ui.createRun(app, { model: "MLP" });
  await ui.button(app, "Restore…").click();
  const dialog = app.getByRole("dialog");
  const take = async (source: string, skipped: string) => {
    await dialog.getByLabel("From", { exact: true }).selectOption(`${source}, step 100 (saved)`);
    for (const part of ["weight", "bias"]) await dialog.getByLabel(`${skipped}.${part}`).uncheck();
    await expect(dialog.getByLabel("Outcome")).toContainText("2 restored");
  };
  await take("body", "fc2");
  await ui.button(dialog, "Restore").click();
  await expect(dialog).toContainText("Restored 2 variables");
  await take("head", "fc1");
  await expect(ui.button(dialog, "Restore")).toBeEnabled();
  await shoot(app, "two-checkpoints", dialog);
});

test("photos", async ({ app }, info) => {
  await app.setViewportSize({ width: 1440, height: 1160 });
  const photos = info.outputPath("fruit");
  await writeFruitPhotos(app, photos);
  await pickFiles(app, smallResnet());
  await ui.button(app, "Train this").click();
  await ui.chooseFolder(app, photos);
  await ui.button(app, "Train a new head").click();
  await ui.reachStep(app, 90);
  await ui.expectState(app, "Ready");
  await ui.score(app);
  await ui.chooseFrom(ui.button(ui.region(app, "Predict"), "Choose files"), [join(photos, "val/plum/0.jpg")]);
  await expect(app.getByLabel("Answer", { exact: true })).toBeVisible();
  await ui.trainTab(app).evaluate((panel) => panel.scrollTo(0, 0));
  await shoot(app, "photos");
});

test("tables", async ({ app }) => {
  await app.setViewportSize({ width: 1440, height: 1210 });
  await ui.describeRun(app, { model: "MLP", data: rents(1000) });
  await ui.button(app, "Start training").click();
  await ui.reachStep(app, 1);
  await ui.expectState(app, "Ready");
  await expect(app.getByLabel("test R²")).toBeVisible();
  const predict = ui.region(app, "Predict");
  await ui.setField(predict, "area", 64);
  await ui.setField(predict, "rooms", 2);
  await ui.button(predict, "Predict").click();
  await expect(app.getByLabel("Answer", { exact: true })).toBeVisible();
  await ui.trainTab(app).evaluate((panel) => panel.scrollTo(0, 0));
  await shoot(app, "tables");
});
