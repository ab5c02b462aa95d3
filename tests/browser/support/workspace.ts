// The parts of the page that tests reach for, by their roles and names.
import { expect, type Page } from "@playwright/test";
import { downloadBy, fixturePaths, openDownload, pickFiles } from "./index";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const table = (page: Page) => page.getByRole("treegrid", { name: "Variables" });
export const inspector = (page: Page) => page.getByRole("region", { name: "Inspector" });
export const openedList = (page: Page) => page.getByRole("region", { name: "Opened" });
export const libraryList = (page: Page) => page.getByRole("region", { name: "In this browser" });
export const messages = (page: Page) => page.getByRole("region", { name: "Messages" });
export const tickOf = (page: Page, name: string) => page.getByRole("checkbox", { name: `Select ${name}`, exact: true });
export const rowOf = (page: Page, name: string) =>
  table(page)
    .getByRole("row")
    .filter({ has: tickOf(page, name) });

export async function inspect(page: Page, name: string): Promise<void> {
  await rowOf(page, name).getByRole("gridcell").nth(1).click();
}

/** Picks the files, and waits for one more card. */
export async function openByClicking(page: Page, files: Parameters<typeof pickFiles>[1]): Promise<void> {
  const cards = page.locator("aside").getByRole("button", { name: /^Close /, includeHidden: true });
  const before = await cards.count();
  await pickFiles(page, files);
  await expect(cards).toHaveCount(before + 1);
}

export const openFixture = (page: Page, name: string) => openByClicking(page, fixturePaths(`checkpoints/${name}`));

export async function chooseFromMenu(page: Page, menu: string, item: string): Promise<void> {
  await button(page, menu).click();
  await page.getByRole("menuitem", { name: item }).click();
}

/** Chooses from the menu of the selection bar. */
export const actOnSelection = (page: Page, action: string) => chooseFromMenu(page, "Actions", action);

/** Exports what is selected as safetensors, and opens the download. */
export async function exportByClicking(page: Page) {
  await button(page, "Export…").click();
  await page.getByRole("radio", { name: "safetensors" }).check();
  const file = await downloadBy(button(page, "Download"));
  await page.keyboard.press("Escape");
  return openDownload(page, file);
}
