// The whole main job by clicking, on the real MNIST.
import { expect, openApp, test } from "../support";
import * as ui from "./driver";

const DIGITS: Record<string, number[][]> = {
  "7": [[0.1, 0.1, 0.9, 0.1, 0.4, 1]],
  "4": [
    [0.2, 0, 0.1, 0.55, 0.9, 0.55],
    [0.75, 0, 0.7, 1],
  ],
  "0": [[0.5, 0, 0.2, 0.2, 0.15, 0.7, 0.4, 1, 0.7, 0.85, 0.85, 0.35, 0.7, 0.05, 0.5, 0]],
};

test("test digits and an accuracy show before the first dev check, and follow the training", async ({ app }) => {
  await ui.createRun(app, { model: "MLP" });
  await expect(app.getByRole("radiogroup", { name: "Backend" })).toBeHidden();
  const accuracy = async () => Number.parseFloat(await app.getByLabel("Accuracy on a sample").innerText());
  await expect(ui.region(app, "Test digits").getByRole("img", { name: /^\d, read as \d/ })).toHaveCount(16);
  expect(await accuracy()).toBeLessThan(40);

  await ui.setField(app, "Dev check every", 0);
  await ui.trainEndlessly(app);
  await expect.poll(accuracy).toBeGreaterThan(85);

  await app.setViewportSize({ width: 360, height: 740 });
  const tops = await ui
    .header(app)
    .getByRole("button")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect()));
  expect(tops).toHaveLength(5);
  expect(Math.max(...tops.map(({ top }) => top))).toBeLessThan(Math.min(...tops.map(({ bottom }) => bottom)));
  const [pad, curves] = [
    await ui.region(app, "Draw a digit").boundingBox(),
    await ui.region(app, "Curves").boundingBox(),
  ];
  expect(pad?.y).toBeLessThan(curves?.y ?? 0);
});

test("a newcomer trains, reloads, carries on, draws, looks inside and downloads", async ({ app, site }) => {
  const heavy = () => site.requests.filter((path) => /trainer-|\.idx\./.test(path));
  const before = heavy().length;
  await expect(ui.button(app, "Train MNIST")).toBeVisible();
  expect(heavy()).toHaveLength(before);

  await ui.button(app, "Train MNIST").click();
  await ui.expectState(app, "Training");
  await expect(ui.header(app)).toContainText("CPU");
  await expect(ui.region(app, "Settings")).toContainText("software adapter");
  await expect.poll(() => ui.figure(app, "Images a second")).toBeGreaterThan(0);
  await expect(ui.header(app)).toContainText(/Time left\d/);
  const best = app.getByRole("button", { name: /^Best checkpoint, step/ });
  await expect(best).toBeVisible({ timeout: 200_000 });
  await expect.poll(() => ui.figure(app, "Dev accuracy")).toBeGreaterThan(90);
  await expect(ui.region(app, "Results")).toContainText(/9\d\.\d\d% dev accuracy/);

  await openApp(app, site);
  const offer = await app.getByText(/was interrupted at step/).innerText();
  const savedStep = Number(/step ([\d,]+)/.exec(offer)?.[1]?.replaceAll(",", ""));
  expect(savedStep).toBeGreaterThan(0);
  await ui.button(app, "Continue").click();
  await ui.expectState(app, "Training");
  expect(await ui.figure(app, "Step")).toBeGreaterThanOrEqual(savedStep);
  await ui.reachStep(app, savedStep + 200);
  await ui.pause(app);

  const { accuracy } = await ui.score(app);
  expect(accuracy).toBeGreaterThan(94);
  const cells = await app.getByRole("table", { name: "Confusion matrix" }).locator("tbody td").allInnerTexts();
  const total = (counts: string[]) => counts.reduce((sum, count) => sum + Number(count), 0);
  expect(total(cells)).toBe(10_000);
  expect(total(cells.filter((_, at) => at % 11 === 0)) / 100).toBeCloseTo(accuracy, 2);
  await expect(ui.region(app, "Worst mistakes").getByRole("img")).toHaveCount(10);

  for (const [digit, strokes] of Object.entries(DIGITS)) {
    await ui.button(app, "Clear").click();
    await ui.draw(app, strokes);
    await expect(app.getByLabel("Recognised as")).toHaveText(digit);
  }

  const whole = await ui.hashesOfRun(app);
  await ui.fromMenu(ui.button(app, "More for this run"), "Look inside");
  const ticked = ["conv1.weight", "fc1.bias"];
  for (const name of ticked) await app.getByRole("checkbox", { name: `Select ${name}`, exact: true }).check();
  const part = await ui.hashesOf(app, await ui.exportShown(app));
  expect(part).toEqual(Object.fromEntries(ticked.map((name) => [name, whole[name]])));
});
