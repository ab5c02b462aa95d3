// What the tests of runs share: a small model to import, and the steps that they all take.
import type { Page } from "@playwright/test";
import { expect, openApp, openDownload, pickFiles } from "../support";
import { safetensorsFile, type Tensor } from "../support/made-files";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";

export const library = (page: Page) => ui.region(page, "In this browser");
export const saves = (page: Page) => page.evaluate(() => wr.library.list());
export const importCard = (page: Page) => page.getByRole("region", { name: /^Imported from/ });
export const runName = (page: Page) => ui.header(page).getByRole("heading");
export const openRuns = (page: Page) =>
  page.getByRole("navigation", { name: "Open runs" }).getByRole("button").filter({ hasNotText: "New run" });

export function matrix(
  rows: number,
  columns: number,
  value: (row: number, column: number) => boolean | number,
): Tensor {
  const values = Array.from({ length: rows * columns }, (_, at) =>
    Number(value(Math.floor(at / columns), at % columns)),
  );
  return { shape: [rows, columns], values };
}

/**
 * The weights of a perceptron that is right on `table()`, if output `i` is class `order[i]`. Its square layer moves each
 * unit on by one, so it is wrong when transposed.
 */
export function treeWeights(order = [0, 1, 2]): Record<string, Tensor> {
  return {
    fc1: matrix(6, 4, (unit, feature) => unit === feature),
    fc2: matrix(6, 6, (unit, input) => unit === input + 1),
    out: matrix(3, 6, (output, unit) => (unit === order[output] + 1 ? 3 : 0)),
  };
}

export function treeModel(order?: number[]): ui.Upload {
  const layers = Object.entries(treeWeights(order));
  return safetensorsFile(
    "trees.safetensors",
    layers.map(([layer, weight]) => [`${layer}.weight`, weight]),
  );
}

export async function importOn(page: Page, model: Parameters<typeof pickFiles>[1], data = table()): Promise<void> {
  await pickFiles(page, model);
  await ui.button(page, "Train this").click();
  await ui.giveData(page, data);
  await expect(importCard(page)).toBeVisible();
}

export async function addLayer(page: Page, kind: string): Promise<void> {
  await ui.fromMenu(ui.button(page, "Add a layer"), kind);
  await ui.button(page, "Apply").click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

export async function renameRun(page: Page, name: string): Promise<void> {
  await ui.fromMenu(ui.button(page, "More for this run"), "Rename…");
  await page.getByRole("dialog").getByLabel("Name").fill(name);
  await page.keyboard.press("Enter");
}

/** Opens the dialog, and chooses the file. */
export async function offerData(page: Page, data: ui.Upload): Promise<void> {
  await ui.button(page, "Change data…").click();
  await ui.chooseFrom(ui.button(page.getByRole("dialog"), "Choose the training set"), [data]);
}

export async function changeData(page: Page, data: ui.Upload, choice = "Use this data"): Promise<void> {
  await offerData(page, data);
  await ui.button(page.getByRole("dialog"), choice).click();
  await expect(ui.region(page, "Data").getByText(data.name, { exact: true })).toBeVisible();
}

/** `row` matches the row's text, such as its name, its badge and its step. */
export function fromLibrary(page: Page, row: RegExp, item: string): Promise<void> {
  const found = library(page).getByRole("listitem").filter({ hasText: row }).first();
  return ui.fromMenu(found.getByRole("button", { name: /^Actions for/ }), item);
}

export async function reloadAndCarryOn(page: Page, site: { url: string }, name: string, data = table()): Promise<void> {
  await openApp(page, site);
  await page.getByRole("tab", { name: "Train" }).click();
  await ui.button(page, `Carry on with ${name}`).click();
  await ui.giveData(page, data);
  await expect(runName(page)).toHaveText(name);
}

/** The model and the run that the download of the run in view records. */
export async function recordsOfRun(page: Page) {
  const checkpoint = await openDownload(page, await ui.downloadRun(page));
  const metadata = await checkpoint.evaluate(({ metadata }) => metadata);
  return { model: JSON.parse(`${metadata["weightroom.model"]}`), run: JSON.parse(`${metadata["weightroom.run"]}`) };
}
