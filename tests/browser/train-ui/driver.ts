// Works the Train tab as a user would, and reads back what it shows and saves.
import type { Locator, Page } from "@playwright/test";
import { downloadBy, expect, openDownload } from "../support";

export type Upload = { name: string; mimeType: string; buffer: Buffer };
type Scope = Page | Locator;

export const button = (scope: Scope, name: string) => scope.getByRole("button", { name, exact: true });
export const region = (scope: Scope, name: string) => scope.getByRole("region", { name, exact: true });
export const trainTab = (page: Page) => page.getByRole("tabpanel", { name: "Train" });
export const header = (page: Page) => region(page, "Run");

/** The figure under a heading such as "Step" or "Dev loss", as a number. */
export async function figure(page: Page, name: string): Promise<number> {
  const text = await header(page).locator(`dt:text-is("${name}") + dd`).innerText();
  return Number.parseFloat(text.replaceAll(",", ""));
}

export async function reachStep(page: Page, step: number): Promise<void> {
  await expect.poll(() => figure(page, "Step"), { timeout: 200_000, intervals: [100] }).toBeGreaterThanOrEqual(step);
}

export async function expectState(page: Page, state: "Ready" | "Training" | "Paused"): Promise<void> {
  await expect(header(page).getByRole("status")).toHaveText(state, { timeout: 200_000 });
}

export async function chooseFrom(opener: Locator, files: Upload[] | string[] | string): Promise<void> {
  const chooser = opener.page().waitForEvent("filechooser");
  await opener.click();
  await (await chooser).setFiles(files);
}

/** Gives a folder of pictures as the training set. */
export function chooseFolder(page: Page, folder: string): Promise<void> {
  const set = page.getByRole("group", { name: "Training set" });
  return chooseFrom(set.getByRole("button", { name: /^Choose a folder/ }), folder);
}

export async function fromMenu(opener: Locator, item: string): Promise<void> {
  await opener.click();
  await opener.page().getByRole("menuitem", { name: item, exact: true }).click();
}

export async function setField(scope: Scope, label: string, value: number): Promise<void> {
  const field = scope.getByLabel(label, { exact: true });
  await field.fill(String(value));
  await field.blur();
}

export async function showMoreOptions(scope: Scope): Promise<void> {
  const closed = scope.locator("details:not([open]) > summary", { hasText: "More options" });
  if (await closed.isVisible()) await closed.click();
}

interface Recipe {
  model?: string;
  /** Default: MNIST. */
  data?: Upload;
  backend?: "Auto" | "WebGPU" | "CPU";
  seed?: number;
}

/** Fills in the start screen. */
export async function describeRun(page: Page, { model = "Softmax", data, backend, seed }: Recipe = {}): Promise<void> {
  await page.getByRole("tab", { name: "Train" }).click();
  const tab = trainTab(page);
  await expect(region(tab, "Data")).toBeVisible();
  if (await button(tab, "New run").isVisible()) await button(tab, "New run").click();
  if (data) {
    await tab.getByRole("radio", { name: "Your own files" }).check();
    await chooseFrom(button(tab, "Choose the training set"), [data]);
  }
  await tab.getByRole("radio", { name: new RegExp(`^${model}`) }).check();
  if (backend || seed !== undefined) await showMoreOptions(tab);
  if (backend) await tab.getByRole("radio", { name: backend, exact: true }).check();
  if (seed !== undefined) await setField(tab, "Seed", seed);
}

export async function createRun(page: Page, recipe?: Recipe): Promise<void> {
  await describeRun(page, recipe);
  await button(page, "Create the model").click();
  await expectState(page, "Ready");
}

/** Answers the page when it asks for a model's data. */
export async function giveData(page: Page, train: Upload, dev?: Upload): Promise<void> {
  await chooseFrom(button(page, "Choose the training set"), [train]);
  if (dev) await chooseFrom(button(page, "Choose the dev set"), [dev]);
  await button(page, "Use this data").click();
}

export async function setLength(page: Page, steps: number): Promise<void> {
  await setField(header(page), "Train for", steps);
  await header(page).getByLabel("Unit").selectOption("steps");
}

/** Trains for that many more steps, to the end. */
export async function train(page: Page, steps: number, start = button(header(page), "Start")): Promise<void> {
  const goal = (await figure(page, "Step")) + steps;
  await setLength(page, steps);
  await start.click();
  await reachStep(page, goal);
  await expectState(page, "Ready");
}

/** Starts training that no machine finishes before the test has done what it wants. */
export async function trainEndlessly(page: Page): Promise<void> {
  await setLength(page, 900_000_000);
  await button(header(page), "Start").click();
  await expectState(page, "Training");
}

export async function pause(page: Page): Promise<number> {
  await button(header(page), "Pause").click();
  await expectState(page, "Paused");
  return figure(page, "Step");
}

export async function saveAs(page: Page, name: string): Promise<void> {
  await button(header(page), "Save…").click();
  await page.getByRole("dialog").getByLabel("Name").fill(name);
  await button(page.getByRole("dialog"), "Save").click();
  await expect(page.getByText(`Saved "${name}" in this browser.`)).toBeVisible();
}

/** The accuracy in per cent and the loss that Results shows for the step that the run rests at. */
export async function score(page: Page): Promise<{ accuracy: number; loss: number }> {
  let found = { accuracy: Number.NaN, loss: Number.NaN };
  // Another run may take this one's place at any moment, so each try reads the panel in one go.
  await expect(async () => {
    const step = (await figure(page, "Step")).toLocaleString("en");
    const text = await region(page, "Results").innerText();
    // The last dev check may be of this step too, and shows until the test set is scored.
    const split = /Dev\s*Test/.test(text) ? "test" : "dev";
    const shown = new RegExp(`([\\d.]+)% ${split} accuracy\\s*Loss (\\S+) .* step ${step}(?![\\d,])`);
    expect(text).toMatch(shown);
    const [, accuracy, loss] = shown.exec(text) ?? [];
    found = { accuracy: Number(accuracy), loss: Number(loss) };
  }).toPass({ timeout: 60_000, intervals: [100] });
  return found;
}

export type Hashes = Record<string, string>;

/** A hash of each variable's bytes in the files. */
export async function hashesOf(page: Page, ...files: Upload[]): Promise<Hashes> {
  return page.evaluate(
    async (checkpoint) => {
      const hashOf = async ({ name }: { name: string }) => [name, await sha256(await checkpoint.read(name))];
      return Object.fromEntries(await Promise.all(checkpoint.variables.map(hashOf)));
    },
    await openDownload(page, ...files),
  );
}

export async function downloadRun(page: Page): Promise<Upload> {
  await button(header(page), "More for this run").click();
  return downloadBy(page.getByRole("menuitem", { name: "Download" }));
}

/** Of the run that shows, by downloading it. */
export async function hashesOfRun(page: Page): Promise<Hashes> {
  return hashesOf(page, await downloadRun(page));
}

/** The settings that the run's download records. */
export async function settingsOfRun(page: Page): Promise<object> {
  const checkpoint = await openDownload(page, await downloadRun(page));
  return page.evaluate(({ metadata }) => JSON.parse(`${metadata["weightroom.run"]}`).settings, checkpoint);
}

/** Of one variable and its optimizer state, or of a whole layer's. */
export const only = (hashes: Hashes, part: string): Hashes =>
  Object.fromEntries(Object.entries(hashes).filter(([name]) => name.includes(part)));

/** Exports what the Variables tab shows or has ticked, as safetensors. */
export async function exportShown(page: Page): Promise<Upload> {
  await page.getByRole("button", { name: "Export…" }).click();
  const dialog = page.getByRole("dialog", { name: "Export" });
  await dialog.getByRole("radio", { name: /^safetensors/ }).check();
  const file = await downloadBy(dialog.getByRole("button", { name: "Download" }).first());
  if (await dialog.isVisible()) await page.keyboard.press("Escape");
  return file;
}

/** Each stroke is x, y, x, y... in a unit square. By default it is small and off-centre, for the pad to centre. */
export async function draw(page: Page, strokes: number[][], margin = 0.06): Promise<void> {
  const pad = page.getByLabel(/^Drawing pad/);
  await pad.scrollIntoViewIfNeeded();
  const box = await pad.boundingBox();
  if (!box) throw new Error("The pad is not on the page.");
  for (const stroke of strokes) {
    for (let at = 0; at < stroke.length; at += 2) {
      const [x = 0, y = 0] = stroke.slice(at).map((share) => (margin + share * 0.62) * box.width);
      await page.mouse.move(box.x + x, box.y + y);
      if (at === 0) await page.mouse.down();
    }
    await page.mouse.up();
  }
}
