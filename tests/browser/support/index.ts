// The `test` that every browser test imports, with the site and its pages as fixtures.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { FIXTURES, installModule, openBlank, serveSite } from "./site.mjs";

export { launchOptions } from "./chromium.mjs";
export { expect, FIXTURES, installModule, openBlank, serveSite };

export type Site = Awaited<ReturnType<typeof serveSite>>;

interface Pages {
  /** An empty page with the module as `wr`, and the helpers of globals.d.ts. */
  blank: Page;
  /** The product's page, with the same globals. An uncaught error in it fails the test. */
  app: Page;
}

export const test = base.extend<Pages, { site: Site }>({
  site: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const site = await serveSite();
      await use(site);
      await site.close();
    },
    { scope: "worker" },
  ],
  blank: async ({ page, site }, use) => {
    await openBlank(page, site);
    await use(page);
  },
  app: async ({ page, site }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
    await openApp(page, site);
    await use(page);
    expect(errors).toEqual([]);
  },
});

/** Goes to the product's page and installs the globals. Call it again to reload. */
export async function openApp(page: Page, site: { url: string }): Promise<void> {
  await page.goto(site.url);
  await installModule(page, site);
}

/** The paths of the files under a folder of tests/fixtures, without its expected.json. */
export function fixturePaths(folder: string): string[] {
  return readdirSync(join(FIXTURES, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "expected.json")
    .map((entry) => join(entry.parentPath, entry.name));
}

/** Presses "Open files" and picks these. */
export async function pickFiles(page: Page, files: Parameters<Locator["setInputFiles"]>[0]): Promise<void> {
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("banner").getByRole("button", { name: "Open files" }).click();
  await (await chooser).setFiles(files);
}

/** Clicks, and returns the download that follows. */
export async function downloadBy(button: Locator): Promise<{ name: string; mimeType: string; buffer: Buffer }> {
  const started = button.page().waitForEvent("download");
  await button.click();
  const download = await started;
  const buffer = readFileSync(await download.path());
  return { name: download.suggestedFilename(), mimeType: "application/octet-stream", buffer };
}

/** Brings a download back into the page as a checkpoint, to be passed to `page.evaluate`. */
export function openDownload(page: Page, ...files: { name: string; buffer: Buffer }[]) {
  return page.evaluateHandle(
    (parts) => openOne(parts.map(({ name, bytes }) => new File([new Uint8Array(bytes)], name))),
    files.map(({ name, buffer }) => ({ name, bytes: new Uint8Array(buffer) })),
  );
}
