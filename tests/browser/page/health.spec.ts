import { expect, test } from "../support";
import { safetensorsFile, type Tensor, vector } from "../support/made-files";
import { actOnSelection, button, exportByClicking, inspector, openByClicking, openedList } from "../support/workspace";

function matrix(seed: number): Tensor & { values: number[] } {
  return { shape: [100, 100], values: Array.from({ length: 10_000 }, (_, at) => Math.sin(seed + at * at) / 10) };
}

test("Check tells an intact file from a sound model, and leads to the damage", async ({ app }) => {
  await openByClicking(app, [safetensorsFile("sound.safetensors", [["a.weight", matrix(1)]])]);
  await button(app, "Check").click();
  await expect(app.getByText("File intact. The model has no sign of damage.")).toBeVisible();

  const damaged = matrix(2);
  damaged.values[70 * 100 + 60] = 900;
  await openByClicking(app, [
    safetensorsFile("damaged.safetensors", [
      ["a.weight", matrix(1)],
      ["b.weight", damaged],
    ]),
  ]);
  await button(app, "Check").click();
  await expect(app.getByText("File intact. The model has 1 sign of damage.")).toBeVisible();
  await expect(openedList(app)).toContainText("unhealthy");
  await expect(app.getByRole("list", { name: "Findings" })).toContainText("b.weight has a value of 900 at [70, 60]");
  await button(app, "Show").click();
  await expect(inspector(app)).toContainText("Rows 46–93, columns 36–83");

  const firstRow = app.getByRole("table", { name: "Figures" }).getByRole("row").nth(1);
  await expect(firstRow).toContainText("a.weight");
  await button(app, "Largest").click();
  await expect(firstRow).toContainText("b.weight");
});

test("the Merge tab averages by weights, and names what does not match", async ({ app }) => {
  const files = [
    safetensorsFile("a.safetensors", [["w", vector(1, 2)]]),
    safetensorsFile("b.safetensors", [["w", vector(5, 10)]]),
    safetensorsFile("c.safetensors", [["other", vector(0)]]),
  ];
  for (const file of files) {
    await openByClicking(app, [file]);
    await actOnSelection(app, "Add to merge");
  }
  await app.getByRole("radio", { name: "Average their values" }).check();
  await expect(app.getByRole("alert")).toContainText("c has what a lacks: other");
  await button(app, "Take out c").click();
  await app.getByRole("textbox", { name: "Weight for a" }).fill("3");
  const exported = await exportByClicking(app);
  expect(await exported.evaluate(async (average) => [...(await floats(average, "w"))])).toEqual([2, 4]);
});

test("Compare puts weights first, matches across a prefix, keeps its choices and shows a difference", async ({
  app,
}) => {
  const file = (name: string, prefix: string, step: number, last: number) =>
    safetensorsFile(name, [
      [`${prefix}step`, vector(step)],
      [`${prefix}fc.weight`, vector(1, 2, last)],
    ]);
  await openByClicking(app, [file("a.safetensors", "module.", 100, 3)]);
  await openByClicking(app, [file("b.safetensors", "", 900, 3.5)]);
  await app.getByRole("tab", { name: "Compare" }).click();
  const rows = app.getByRole("table", { name: "Differences" }).getByRole("row");
  await expect(rows).toContainText(["Variable", "fc.weight", "step"]);
  await app.getByRole("combobox", { name: "Role" }).selectOption("Weights");
  await app.getByRole("tab", { name: "Variables" }).click();
  await app.getByRole("tab", { name: "Compare" }).click();
  await expect(rows).toHaveCount(2);

  await rows.nth(1).getByText("Changed").click();
  await expect(app.getByRole("dialog").getByRole("region", { name: "Heatmap" })).toContainText("0.5");
  await app.keyboard.press("Escape");
  await app.getByRole("checkbox", { name: /^Match "module\."/ }).uncheck();
  await expect(rows.nth(1)).toContainText("Only in A");
});
