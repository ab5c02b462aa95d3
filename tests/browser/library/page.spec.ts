import { chromium, type Page } from "@playwright/test";
import { downloadBy, expect, launchOptions, openApp, openDownload, test } from "../support";
import { safetensorsFile } from "../support/made-files";
import {
  button,
  chooseFromMenu,
  exportByClicking,
  libraryList,
  messages,
  openByClicking,
  openFixture,
  rowOf,
} from "../support/workspace";
import { upgradeTo } from "./raw-database";

const rows = (page: Page) => libraryList(page).getByRole("listitem");

async function saveAs(page: Page, name: string): Promise<void> {
  await button(page, "Save…").click();
  await page.getByRole("textbox", { name: "Name" }).fill(name);
  await page.keyboard.press("Enter");
}

async function downloadFromMenu(page: Page, menu: string, item: string) {
  await button(page, menu).click();
  return downloadBy(page.getByRole("menuitem", { name: item }));
}

test("save, duplicate, rename, download, delete and undo, with a second tab keeping up", async ({
  app,
  context,
  site,
}) => {
  const other = await context.newPage();
  await openApp(other, site);
  await app.bringToFront();
  await openFixture(app, "tf1-adam");
  await saveAs(app, "base");
  await chooseFromMenu(app, "Actions for base", "Duplicate");
  await expect(rows(other).first()).toContainText(/base copy.*from base/);

  await chooseFromMenu(app, "Actions for base", "Rename");
  await app.getByRole("textbox", { name: "Name" }).fill("original");
  await app.keyboard.press("Enter");
  await expect(rows(other).first()).toContainText("from original");
  const file = await downloadFromMenu(app, "Actions for original", "Download");
  expect(file.name).toBe("original.safetensors");
  expect(await (await openDownload(app, file)).evaluate(({ summary }) => summary.roles.slot?.count)).toBe(12);

  await chooseFromMenu(app, "Actions for original", "Delete");
  await expect(rows(other)).toHaveCount(1);
  await messages(app).getByRole("button", { name: "Undo" }).click();
  await expect(rows(other)).toHaveCount(2);

  await chooseFromMenu(app, "Actions for original", "Delete");
  await expect(rows(app)).toHaveCount(1);
  await openApp(app, site);
  await app.getByRole("button", { name: "stored" }).click();
  await button(app, "Bring back original").click();
  await app.keyboard.press("Escape");
  await libraryList(app)
    .getByRole("button", { name: /^original/ })
    .click();
  await expect(rowOf(app, "biases/b1/Adam")).toContainText("1st moment");
});

test("a backup moves the library to another browser", async ({ app, browser, site }) => {
  await openFixture(app, "tf1-adam");
  await saveAs(app, "kept/safe?");
  await chooseFromMenu(app, "Actions for kept/safe?", "Duplicate");
  await expect(rows(app)).toHaveCount(2);
  await expect(libraryList(app)).toContainText("refused persistent storage");
  const zip = await downloadFromMenu(app, "Library actions", "Back up");

  const fresh = await browser.newPage();
  await openApp(fresh, site);
  const chooser = fresh.waitForEvent("filechooser");
  await chooseFromMenu(fresh, "Library actions", "Restore a backup");
  await (await chooser).setFiles(zip);
  await expect(messages(fresh)).toContainText("Restored 2 checkpoints");
  const list = (page: Page) => page.evaluate(() => wr.library.list());
  expect(await list(fresh)).toEqual(await list(app));
  await fresh.close();
});

test.describe("with little room", () => {
  // The stored copy of the site would use the quota up at a moment of its own choosing.
  test.use({ serviceWorkers: "block" });
  const values = Float32Array.from({ length: 1 << 19 }, (_, at) => Math.sin(at));
  const largeFile = safetensorsFile("large.safetensors", [["w", { shape: [values.length], values }]]);

  test("a save that does not fit says so, harms nothing and offers a download", async ({ page, site }) => {
    const browser = await page.context().newCDPSession(page);
    await browser.send("Storage.overrideQuotaForOrigin", { origin: site.origin, quotaSize: 500_000 });
    await openApp(page, site);
    await openFixture(page, "tf1-adam");
    await saveAs(page, "small");
    await expect(rows(page)).toHaveCount(1);
    await openByClicking(page, [largeFile]);
    await saveAs(page, "large");
    await expect(messages(page).getByRole("alert")).toContainText("storage is full");
    const file = await downloadBy(messages(page).getByRole("button", { name: "Download" }));
    expect(file.buffer.subarray(-values.byteLength).equals(Buffer.from(values.buffer))).toBe(true);
    const survivors = await page.evaluate(async () =>
      Promise.all(
        (await wr.library.list()).map(async ({ id, name }) => [name, await (await wr.library.load(id)).verify()]),
      ),
    );
    expect(survivors).toEqual([["small", []]]);
  });

  test("a save that needs room erases deleted checkpoints for good", async ({ page, site }) => {
    const browser = await page.context().newCDPSession(page);
    await browser.send("Storage.overrideQuotaForOrigin", { origin: site.origin, quotaSize: 3_000_000 });
    await openApp(page, site);
    await openByClicking(page, [largeFile]);
    await saveAs(page, "first");
    await expect(rows(page)).toHaveCount(1);
    await saveAs(page, "second");
    await expect(messages(page).getByRole("alert")).toContainText("storage is full");
    await chooseFromMenu(page, "Actions for first", "Delete");
    await expect(rows(page)).toHaveCount(0);
    const removed = () => page.evaluate(async () => (await wr.library.removed()).map(({ name }) => name));
    expect(await removed()).toEqual(["first"]);
    await saveAs(page, "second");
    await expect(rows(page)).toContainText(["second"]);
    expect(await removed()).toEqual([]);
  });

  test("over a quota that has shrunk, deleting still works, and asks first", async ({ site }, info) => {
    const visit = async (quotaSize: number) => {
      const options = { ...launchOptions(), serviceWorkers: "block" as const };
      const context = await chromium.launchPersistentContext(info.outputPath("profile"), options);
      const page = await context.newPage();
      await (await context.newCDPSession(page)).send("Storage.overrideQuotaForOrigin", {
        origin: site.origin,
        quotaSize,
      });
      await openApp(page, site);
      return page;
    };
    const before = await visit(100_000_000);
    await openByClicking(before, [largeFile]);
    await saveAs(before, "large");
    await expect(rows(before)).toHaveCount(1);
    await before.context().close();

    const page = await visit(500_000);
    await chooseFromMenu(page, "Actions for large", "Delete");
    await expect(messages(page).getByRole("alert")).toContainText("could not be undone");
    await expect(rows(page)).toHaveCount(1);
    await button(page, "Delete for good").click();
    await expect(rows(page)).toHaveCount(0);
    await openFixture(page, "tf1-adam");
    await saveAs(page, "small");
    await expect(rows(page)).toContainText(["small"]);
    await page.context().close();
  });
});

test("with no IndexedDB, the page says so and the rest works", async ({ page, site }) => {
  await page.addInitScript(() => Reflect.deleteProperty(globalThis, "indexedDB"));
  await openApp(page, site);
  await expect(libraryList(page)).toContainText("IndexedDB is off");
  expect(await page.evaluate(() => failureOf(wr.library.list()))).toMatchObject({ code: "storage-unavailable" });
  await openFixture(page, "tf1-adam");
  await button(page, "Strip optimizer state").click();
  await expect(page.getByText("All 6 variables")).toBeVisible();
  expect(await (await exportByClicking(page)).evaluate(({ variables }) => variables.length)).toBe(6);
  await saveAs(page, "nowhere");
  await expect(messages(page).getByRole("button", { name: "Download" })).toBeVisible();
});

test("an open page lets a later release upgrade the library, and asks to be reloaded", async ({ app }) => {
  await expect(app.getByRole("button", { name: "0 B stored" })).toBeVisible();
  await upgradeTo(app, 1000);
  await expect(libraryList(app)).toContainText("A newer Weightroom");
});
