import type { Page } from "@playwright/test";
import axe from "axe-core";
import { expect, fixturePaths, pickFiles, test } from "../support";
import { madeFile } from "../support/made-files";
import { actOnSelection, button, inspect, inspector, libraryList, openFixture, tickOf } from "../support/workspace";

/** Scans what shows, in light and in dark, and checks that nothing sticks out sideways. */
async function scan(page: Page, view: string): Promise<void> {
  if (await page.evaluate(() => !("axe" in window))) await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const faults = await page.evaluate(async () => {
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"] });
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const tooWide = [...document.querySelectorAll("html, header, [role=tabpanel], dialog")].filter(
        (element) => element.scrollWidth > element.clientWidth + 1,
      );
      return [
        ...serious.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
        ),
        ...tooWide.map((element) => `too wide: ${element.tagName} ${element.id}`),
      ];
    });
    expect.soft(faults, `${view}, ${colorScheme}`).toEqual([]);
  }
}

async function scanDialog(page: Page, opener: string, ready: string): Promise<void> {
  await page
    .getByRole("button", { name: opener })
    .or(page.getByRole("menuitem", { name: opener }))
    .click();
  await expect(page.getByRole("dialog")).toContainText(ready);
  await scan(page, opener);
  await page.keyboard.press("Escape");
}

const showTab = (page: Page, name: string) => page.getByRole("tab", { name }).click();

test("axe finds nothing serious in the viewer", async ({ app }) => {
  await scan(app, "start page");
  await pickFiles(app, [madeFile("empty.pt", "")]);
  for (const name of ["tf1-adam-trainable-only", "tf1-adam"]) {
    await openFixture(app, name);
    await actOnSelection(app, "Add to merge");
  }
  await expect(app.getByText("6 unresolved")).toBeVisible();
  await scan(app, "Merge");
  await showTab(app, "Compare");
  await expect(app.getByRole("table", { name: "Differences" })).toBeVisible();
  await scan(app, "Compare");

  await showTab(app, "Variables");
  await button(app, "Duplicate").click();
  await expect(libraryList(app).getByRole("listitem")).toHaveCount(1);
  await tickOf(app, "weights/W1").check();
  await inspect(app, "weights/W1");
  await expect(inspector(app).getByRole("table")).toBeVisible();
  await scan(app, "Variables");
  await scanDialog(app, "Export…", "Load it in Python");
  await button(app, "Actions").click();
  await scanDialog(app, "Rename…", "Before");
  await scanDialog(app, "stored", "Back up");
});

test("axe finds nothing serious in the overview, the health view and the timeline", async ({ app }) => {
  await pickFiles(app, fixturePaths("checkpoints/tf1-estimator-folder"));
  await button(app, "Draw the graph").click();
  await app.getByText(/^Conv 3×3/).click();
  await button(app, "Check").click();
  await button(app, "Show health").click();
  await scan(app, "overview and health");
  await button(app, "Timeline of 2 checkpoints").click();
  await expect(app.getByRole("table", { name: "Weights by step" })).toBeVisible();
  await scan(app, "timeline");
  await app.setViewportSize({ width: 375, height: 740 });
  await scan(app, "timeline on a phone");
});

test("axe finds nothing serious while training", async ({ app }) => {
  await showTab(app, "Train");
  await expect(app.getByRole("tabpanel").getByRole("button").first()).toBeVisible();
  await scan(app, "Train, before a run");
  await showTab(app, "Variables");
  await button(app, "Train MNIST").click();
  await app.getByRole("tabpanel").getByRole("button", { name: "Pause" }).click();
  await expect(libraryList(app).getByRole("listitem").first()).toBeVisible();
  await scan(app, "Train");
});

test("on a phone, everything fits and can be reached", async ({ app }) => {
  await app.setViewportSize({ width: 375, height: 740 });
  await scan(app, "start page");
  await openFixture(app, "tf1-adam");
  await expect(inspector(app)).toBeHidden();
  await scan(app, "Variables");
  await inspect(app, "biases/b1");
  await expect(inspector(app).getByRole("table")).toBeVisible();
  await button(app, "Close the inspector").click();
  await scanDialog(app, "Export…", "Load it in Python");
  await pickFiles(app, [madeFile("empty.pt", "")]);
  await expect(app.getByRole("alert")).toBeInViewport();
});
