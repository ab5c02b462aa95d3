import type { Page } from "@playwright/test";
import { untilStoredForOffline } from "../ship/service-worker";
import { expect } from "../support";
import { test } from "../support/hub";
import { safetensorsFile, vector } from "../support/made-files";
import { button, inspect, inspector, messages, openedList, rowOf } from "../support/workspace";

const dialog = (page: Page) => page.getByRole("dialog", { name: "Open a link" });

async function typeLink(page: Page, text: string): Promise<void> {
  await page.getByRole("banner").getByRole("button", { name: "Open a link" }).click();
  await dialog(page).getByRole("textbox").fill(text);
  await button(page, "Open").click();
}

test("a sharded model opens by its name, while the page itself still cannot reach the hub", async ({
  page,
  site,
  hub,
}) => {
  hub.addFixture("acme/tiny", "safetensors-sharded");
  hub.files.set("acme/tiny/extra/head.safetensors", { bytes: safetensorsFile("", [["head", vector(1)]]).buffer });
  await page.goto(`${site.url}?hub=${hub.origin}`);
  // The service worker is what gives the workers their policies on a static host.
  await untilStoredForOffline(page);
  await expect(page.getByText("Local only")).toBeVisible();
  await typeLink(page, "acme/tiny");
  await inspect(page, "layers.0.norm.weight");
  await expect(inspector(page)).toContainText("1.644");
  await expect(openedList(page)).toContainText("tiny/model");
  await expect(page.getByRole("banner")).toContainText(`Reads from ${new URL(hub.origin).host}`);
  await expect(page.getByText("Local only")).toBeHidden();

  await messages(page).getByRole("button", { name: "Choose one" }).click();
  await button(page, "extra/head.safetensors").click();
  await expect(rowOf(page, "head")).toBeVisible();

  const reach = (url: string) =>
    fetch(url).then(
      () => "reached",
      () => "stopped",
    );
  const outcomes = new Set([`page ${await page.evaluate(reach, hub.origin)}`]);
  for (const worker of page.workers()) {
    const kind = worker.url().match(/(\w+)-worker-/)?.[1];
    if (kind === "links") outcomes.add(`links ${await worker.evaluate(reach, hub.origin)}`);
  }
  expect([...outcomes]).toEqual(["page stopped", "links reached"]);
});

test("a card's link to share asks before it fetches anything", async ({ app, context, hub }) => {
  hub.addFixture("acme/tiny", "safetensors-sharded");
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await typeLink(app, hub.urlOf("acme/tiny", "model.safetensors.index.json"));
  await app.getByRole("button", { name: /^Copy a link that opens/ }).click();
  const shared = await app.evaluate(() => navigator.clipboard.readText());

  hub.requests.length = 0;
  await app.goto(shared);
  await expect(dialog(app)).toContainText(new URL(hub.origin).host);
  await button(app, "Cancel").click();
  await expect(app.getByText("Local only")).toBeVisible();
  expect(hub.requests).toEqual([]);

  await app.reload();
  await button(app, "Open").click();
  await expect(rowOf(app, "layers.0.norm.weight")).toBeVisible();
});

test("a link that fails stays in the dialog, to be put right", async ({ app, hub }) => {
  hub.addFixture("acme/tiny", "pytorch-training");
  await typeLink(app, hub.urlOf("acme/tiny", "checkpoint.pt"));
  await expect(dialog(app).getByRole("alert")).toContainText("has no checkpoint.pt");
  await dialog(app).getByRole("textbox").fill("javascript:alert(1)");
  await expect(button(app, "Open")).toBeDisabled();
  await dialog(app).getByRole("textbox").fill(hub.urlOf("acme/tiny", "checkpoint.pth"));
  await app.keyboard.press("Enter");
  await expect(button(app, "Strip optimizer state")).toBeVisible();
});
