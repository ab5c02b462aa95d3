import { expect, test } from "../support";
import { safetensorsFile, type Tensor, vector } from "../support/made-files";
import { button, inspect, inspector, openByClicking, openFixture, rowOf, table, tickOf } from "../support/workspace";

test("slots stand under their weight, and say what they are for", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  await expect(rowOf(app, "biases/b1")).toHaveAttribute("aria-level", "2");
  await expect(rowOf(app, "biases/b1/Adam")).toHaveAttribute("aria-level", "3");
  await inspect(app, "biases/b1/Adam");
  await expect(inspector(app)).toContainText("running mean");
  await inspector(app).getByRole("button", { name: "biases/b1", exact: true }).click();
  await expect(inspector(app).getByRole("heading", { level: 3 })).toHaveText("biases/b1");
});

test("filters, sorting and ticks choose variables", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  const filter = app.getByRole("textbox", { name: "Filter variables" });
  await filter.fill("*/Adam_1");
  await expect(app.getByText("6 shown")).toBeVisible();
  await app.getByRole("checkbox", { name: "Select all shown" }).click();
  await expect(app.getByText("6 selected")).toBeVisible();
  await button(app, "Clear").click();

  await button(app, "Regular expression").click();
  await filter.fill("W[12");
  await expect(filter).toHaveAttribute("aria-invalid", "true");
  await filter.fill("W[12]");
  await button(app, "Weights 6").click();
  await expect(app.getByText("2 shown")).toBeVisible();
  await filter.fill("");
  await tickOf(app, "group biases").click();
  await expect(app.getByText("3 selected")).toBeVisible();
  await tickOf(app, "weights/W2").click({ modifiers: ["Shift"] });
  await expect(app.getByText("5 selected")).toBeVisible();

  await button(app, "Size").click();
  await expect(table(app).getByRole("row").nth(1)).toContainText("weights");
});

test("the keyboard reaches and ticks the last of 100,000 variables, of which few are drawn", async ({ app }) => {
  const tensors = Array.from({ length: 100_000 }, (_, at): [string, Tensor] => [`v${at}`, vector(at)]);
  await openByClicking(app, [safetensorsFile("many.safetensors", tensors)]);
  await table(app).focus();
  for (const key of ["End", "Space", "Shift+ArrowUp", "Shift+ArrowUp"]) await app.keyboard.press(key);
  await expect(app.getByText("3 selected")).toBeVisible();
  await expect(tickOf(app, "v99999")).toBeChecked();
  await expect(inspector(app).getByRole("cell")).toHaveText(/^99997(\.0)?$/);
  expect(await table(app).getByRole("row").count()).toBeLessThan(100);
  await app.keyboard.press("Control+a");
  await expect(app.getByText("100,000 selected")).toBeVisible();
});

test("the inspector leads to exact values", async ({ app }) => {
  const values = Array.from({ length: 3 * 40 * 50 }, (_, at) => at + 0.5);
  values[2 * 2000 + 31 * 50 + 17] = Number.NaN;
  await openByClicking(app, [safetensorsFile("cube.safetensors", [["cube", { shape: [3, 40, 50], values }]])]);
  await inspect(app, "cube");
  const panel = inspector(app);
  const chosenCell = panel.locator("td[aria-current=true]");
  await expect(panel.getByRole("img", { name: "Histogram from" })).toBeVisible();
  await panel.getByRole("button", { name: "first at [2, 31, 17]" }).click();
  await expect(chosenCell).toHaveText(/nan/i);

  const goTo = panel.getByRole("textbox", { name: "Go to index" });
  await goTo.fill("[1, 40, 0]");
  await goTo.press("Enter");
  await expect(panel.getByRole("alert")).toHaveText("Axis 1 runs from 0 to 39.");
  await goTo.fill("1, 23, -1");
  await goTo.press("Enter");
  await expect(chosenCell).toHaveText(String(2000 + 23 * 50 + 49 + 0.5));

  await panel.getByRole("combobox", { name: "Rows" }).selectOption("2");
  await panel.getByRole("combobox", { name: "Columns" }).selectOption("1");
  await expect(panel).toContainText("Rows 0–49, columns 0–39");
  await expect(chosenCell).toHaveText(String(2000 + 23 * 50 + 49 + 0.5));
  await button(app, "Zoom in").click();
  await expect(panel).toContainText("Rows 25–49, columns 9–33");
  await expect(panel.getByRole("application").getByRole("img")).toHaveAttribute("width", "25");
  await panel.getByRole("application").click({ position: { x: 2, y: 2 } });
  await expect(chosenCell).toHaveText(String(2000 + 9 * 50 + 25 + 0.5));
});

test("kernels and 784-long rows show as tiles, and plain values as text", async ({ app }) => {
  const tiles = app.getByRole("region", { name: "Tiles" });
  await openFixture(app, "tf1-softmax-mnist");
  await table(app).getByRole("row").filter({ hasText: "784×10" }).click();
  await expect(tiles.locator("canvas[width='28'][height='28']")).toHaveCount(10);
  await openFixture(app, "mnist-pytorch-cnn");
  await inspect(app, "conv1.weight");
  await expect(tiles).toContainText("Kernels");
  await openFixture(app, "pytorch-training");
  await expect(inspector(app).getByRole("term").filter({ hasText: "epoch" })).toBeVisible();
});

test("Compare sorts by change", async ({ app }) => {
  const same: [string, Tensor] = ["same", vector(1)];
  await openByClicking(app, [
    safetensorsFile("a.safetensors", [same, ["little", vector(4)], ["much", vector(4)], ["gone", vector(0)]]),
  ]);
  await openByClicking(app, [safetensorsFile("b.safetensors", [same, ["little", vector(5)], ["much", vector(16)]])]);
  await app.getByRole("tab", { name: "Compare" }).click();
  const rows = app.getByRole("table", { name: "Differences" }).getByRole("row");
  await expect(rows.filter({ hasText: "gone" })).toContainText("Only in A");
  await button(app, "Changed 2").click();
  await expect(rows.nth(1).getByRole("cell")).toContainText(["much", "Changed", "12", "0.75"]);
  await expect(rows.nth(2).getByRole("cell")).toContainText(["little", "Changed", "1", "0.2"]);
  await app.getByRole("textbox", { name: "Filter by name" }).fill("LIT");
  await expect(rows).toHaveCount(2);
  await button(app, "little").click();
  await expect(inspector(app).getByRole("cell")).toHaveText(/^5(\.0)?$/);
});
