import type { Page } from "@playwright/test";
import { downloadBy, expect, fixturePaths, openDownload, test } from "../support";
import {
  actOnSelection,
  button,
  exportByClicking,
  openByClicking,
  openFixture,
  rowOf,
  tickOf,
} from "../support/workspace";

const openMade = (page: Page, name: string) => openByClicking(page, fixturePaths(`exporting/${name}`));
const namesIn = (checkpoint: Awaited<ReturnType<typeof openDownload>>) =>
  checkpoint.evaluate(({ variables }) => variables.map(({ name }) => name));

test("renames, and exports to another format, go by the names on the screen", async ({ app }) => {
  await openFixture(app, "tf2-keras3-adam");
  await button(app, "Strip optimizer state").click();
  await expect(button(app, "Undo")).toBeVisible();
  await actOnSelection(app, "Rename…");
  await app.getByRole("textbox", { name: "From" }).fill("sequential/head/");
  await app.getByRole("textbox", { name: "To" }).fill("top");
  await expect(app.getByText("2 names will change")).toBeVisible();
  await button(app, "Rename").click();
  await expect(app.getByRole("dialog")).toBeHidden();
  const names = await namesIn(await exportByClicking(app));
  expect(names).toContain("top/kernel");
  expect(names.filter((name) => /optimizer|ATTRIBUTES/.test(name))).toEqual([]);
});

test("a rename is for the ticked variables, and undoing an edit keeps the ticks", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  for (const name of ["weights/W1", "weights/W2"]) await tickOf(app, name).check();
  await actOnSelection(app, "Rename…");
  await app.getByRole("textbox", { name: "To" }).fill("early");
  await expect(app.getByText("6 names will change")).toBeVisible();
  await button(app, "Rename").click();
  await expect(tickOf(app, "early/W1")).toBeChecked();
  await expect(rowOf(app, "weights/W3")).toBeVisible();
  await button(app, "Undo").click();
  await expect(tickOf(app, "weights/W1")).toBeChecked();

  await actOnSelection(app, "Remove");
  await expect(app.getByText("Removed 2 variables and 4 optimizer slots. The source")).toBeVisible();
  await button(app, "Undo").click();
  await expect(tickOf(app, "weights/W2")).toBeChecked();
});

test("a cast leaves the optimizer alone, and warns if it is told not to", async ({ app }) => {
  await openMade(app, "pytorch-run-a");
  await actOnSelection(app, "Cast…");
  const dialog = app.getByRole("dialog");
  await expect(dialog).toContainText("No value overflows or underflows");
  await dialog.getByRole("checkbox", { name: /optimizer state/ }).uncheck();
  await expect(dialog).toContainText("do not resume training");
});

test("the dialog warns of what will break, and one click gives a bare state_dict", async ({ app }) => {
  await openMade(app, "pytorch-parallel-compiled");
  await button(app, "Export…").click();
  await expect(app.getByRole("list", { name: "Warnings" })).toContainText("args");
  await app.keyboard.press("Escape");
  await button(app, "Bare state_dict").click();
  await expect(rowOf(app, "head.bias")).toBeVisible();
  await expect(button(app, "Bare state_dict")).toBeHidden();
  await button(app, "Export…").click();
  await expect(app.getByRole("region", { name: "Python" })).toContainText("load_state_dict(tensors)");
  await expect(app.getByRole("list", { name: "Warnings" })).toBeHidden();
});

test("an ONNX model goes back as ONNX, with its graph", async ({ app }) => {
  await openFixture(app, "onnx-external-data");
  await button(app, "Export…").click();
  await expect(app.getByRole("radio", { name: "ONNX" })).toBeChecked();
  const exported = await openDownload(app, await downloadBy(button(app, "Download")));
  const [found, wanted] = await exported.evaluate(async (back) => {
    const graphOf = async (checkpoint: typeof back) =>
      Promise.all((await checkpoint.descriptions()).map(async ({ kind, bytes }) => [kind, await sha256(bytes)]));
    return [await graphOf(back), await graphOf(await openCase("checkpoints/onnx-external-data"))];
  });
  expect(found).toEqual(wanted);
  expect(found).toEqual([["onnx", expect.any(String)]]);
});

test("a merge follows the edits of its parts, and ends a scope with a separator", async ({ app }) => {
  await openFixture(app, "tf1-graph-v1");
  await actOnSelection(app, "Add to merge");
  await openMade(app, "pytorch-run-a");
  await tickOf(app, "model.head.bias").check();
  await actOnSelection(app, "Add to merge");
  await app.getByRole("tab", { name: "Variables" }).click();
  await button(app, "Bare state_dict").click();
  await expect(tickOf(app, "head.bias")).toBeChecked();
  await app.getByRole("tab", { name: "Merge" }).click();
  for (const part of [0, 1])
    await app
      .getByRole("textbox", { name: /^Scope for/ })
      .nth(part)
      .fill("tower");
  await expect(app.getByRole("table", { name: "Merged variables" })).toContainText("tower.head.bias");
  expect(await namesIn(await exportByClicking(app))).toEqual(["tower/v1", "tower.head.bias"]);
});

test("leaving asks first while an edit is in no download", async ({ app }) => {
  const asks = () => app.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  await openMade(app, "pytorch-run-a");
  expect(await asks()).toBe(false);
  await button(app, "Strip optimizer state").click();
  await expect(button(app, "Undo")).toBeVisible();
  expect(await asks()).toBe(true);
  await button(app, "Export…").click();
  expect((await downloadBy(button(app, "Download"))).name).toBe("a.pth");
  expect(await asks()).toBe(false);
});
