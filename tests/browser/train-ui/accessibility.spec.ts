// axe-core on every view of the Train tab, in both themes, and the layout on a phone.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Page } from "@playwright/test";
import type Axe from "axe-core";
import { expect, fixturePaths, pickFiles, test } from "../support";
import * as ui from "./driver";
import { rents, smallResnet } from "./made-models";
import { table } from "./tables";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Light at desktop width, and dark on a phone. */
async function audit(page: Page, view: string): Promise<void> {
  for (const [colorScheme, width] of [
    ["dark", 375],
    ["light", 1440],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    const faults = await page.evaluate(async () => {
      const { axe } = window as unknown as { axe: typeof Axe };
      const { violations } = await axe.run({ resultTypes: ["violations"] });
      return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    });
    expect(faults, `${view}, ${colorScheme}`).toEqual([]);
    const overflow = () =>
      page.evaluate(() => {
        const scroller = document.querySelector("dialog[open] .dialog-body") ?? document.getElementById("panel-train");
        return scroller && scroller.scrollWidth - scroller.clientWidth;
      });
    await expect.poll(overflow, `${view} scrolls sideways at ${width}px`).toBe(0);
  }
}

test("the Train tab passes axe-core, and fits a phone", async ({ app }) => {
  await app.evaluate(AXE);
  await ui.describeRun(app, { data: table() });
  await expect(ui.region(app, "Preview")).toBeVisible();
  await audit(app, "the start screen");

  await pickFiles(app, fixturePaths("checkpoints/mnist-tf1-mlp"));
  await ui.button(app, "Train this").click();
  await ui.train(app, 5);
  await ui.score(app);
  await audit(app, "a run");

  await ui.fromMenu(ui.button(app, "Add a layer"), "Dense");
  await expect(app.getByRole("list", { name: "New" })).toBeVisible();
  await audit(app, "the layer editor");
  await app.keyboard.press("Escape");

  await ui.button(app, "Restore…").click();
  await app.getByLabel("From", { exact: true }).selectOption({ index: 1 });
  await expect(app.getByLabel("Outcome")).toBeVisible();
  await audit(app, "the restore dialog");
});

test("so do a graph, its import, and the results and answers of a regression", async ({ app }) => {
  await app.evaluate(AXE);
  await pickFiles(app, smallResnet());
  await ui.button(app, "Train this").click();
  await app.getByRole("button", { name: /^layer2\.0/ }).click();
  await audit(app, "the import screen");

  await ui.button(app, "Cancel").click();
  await ui.createRun(app, { model: "MLP", data: rents() });
  await ui.train(app, 20);
  await ui.chooseFrom(ui.button(ui.region(app, "Predict"), "Choose files"), [rents(5)]);
  await expect(ui.region(app, "Answers")).toBeVisible();
  await expect(ui.region(app, "Worst rows")).toBeVisible();
  await audit(app, "a regression");
});
