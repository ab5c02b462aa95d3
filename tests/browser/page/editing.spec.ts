import type { Page } from "@playwright/test";
import { downloadBy, expect, openDownload, test } from "../support";
import { safetensorsFile, vector } from "../support/made-files";
import {
  actOnSelection,
  button,
  exportByClicking,
  inspect,
  openByClicking,
  openFixture,
  rowOf,
  tickOf,
} from "../support/workspace";

const WEIGHTS = ["biases/b1", "biases/b2", "biases/b3", "weights/W1", "weights/W2", "weights/W3"];

interface Expected {
  variables: { name: string; sha256: string }[];
}

type Handle = Awaited<ReturnType<typeof openDownload>>;

const hashesIn = (checkpoint: Handle) =>
  checkpoint.evaluate(async (opened) =>
    Object.fromEntries(
      await Promise.all(opened.variables.map(async ({ name }) => [name, await sha256(await opened.read(name))])),
    ),
  );

function expectedHashes(page: Page, folder: string, names: string[]) {
  return page.evaluate(
    async ({ folder, names }) => {
      const { variables } = await expectedOf<Expected>(`checkpoints/${folder}`);
      return Object.fromEntries(variables.filter(({ name }) => names.includes(name)).map((v) => [v.name, v.sha256]));
    },
    { folder, names },
  );
}

test("a strip is one click, can be undone, and downloads as a bundle of the same bits", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  await button(app, "Strip optimizer state").click();
  await expect(app.getByText("All 6 variables")).toBeVisible();
  await button(app, "Undo").click();
  await expect(app.getByText("All 20 variables")).toBeVisible();
  await button(app, "Redo").click();

  await button(app, "Export…").click();
  await app.getByRole("radio", { name: "TensorFlow" }).check();
  await expect(app.getByRole("region", { name: "Python" })).toContainText("Saver");
  const index = await downloadBy(app.getByRole("button", { name: /^Save .*\.index$/ }));
  const data = await downloadBy(app.getByRole("button", { name: /^Save .*\.data-/ }));
  expect(await hashesIn(await openDownload(app, index, data))).toEqual(await expectedHashes(app, "tf1-adam", WEIGHTS));
  const zip = await downloadBy(button(app, "Download as one zip"));
  expect(zip.name).toMatch(/\.zip$/);
  expect(zip.buffer.includes(index.name)).toBe(true);
});

test("ticked variables download together, and each one alone", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  const names = ["biases/b2", "weights/W1"];
  for (const name of names) await tickOf(app, name).check();
  const expected = await expectedHashes(app, "tf1-adam", names);
  expect(await hashesIn(await exportByClicking(app))).toEqual(expected);

  const alone = await downloadBy(button(app, "Download weights/W1"));
  expect(alone.name).toMatch(/W1\.npy$/);
  expect(Object.values(await hashesIn(await openDownload(app, alone)))).toEqual([expected["weights/W1"]]);
});

for (const [fixture, extension] of [
  ["keras3-archive", ".keras"],
  ["keras3-weights-h5", ".weights.h5"],
  ["keras2-full-h5", ".h5"],
]) {
  test(`${fixture}, stripped, downloads as the same kind of Keras file`, async ({ app }) => {
    await openFixture(app, fixture);
    await button(app, "Strip optimizer state").click();
    await button(app, "Export…").click();
    await expect(app.getByRole("radio", { name: "Keras" })).toBeChecked();
    const file = await downloadBy(button(app, "Download"));
    expect(file.name.slice(file.name.indexOf("."))).toBe(extension);
    const hashes = await hashesIn(await openDownload(app, file));
    expect(Object.keys(hashes).filter((name) => name.includes("optimizer"))).toEqual([]);
    expect(hashes).toEqual(await expectedHashes(app, fixture, Object.keys(hashes)));
  });
}

test("a PyTorch training checkpoint downloads nested as it was, or flat", async ({ app }) => {
  await openFixture(app, "pytorch-training");
  await button(app, "Export…").click();
  const plainValues = async () =>
    (await openDownload(app, await downloadBy(button(app, "Download")))).evaluate(({ values }) => values);
  await expect(app.getByRole("region", { name: "Python" })).toContainText('checkpoint["model"]');
  expect(await plainValues()).toContainEqual({ name: "epoch", value: expect.stringMatching(/^\d+$/) });
  await app.getByRole("checkbox", { name: /nested/ }).uncheck();
  await expect(app.getByRole("region", { name: "Python" })).toContainText("tensors = ");
  expect(await plainValues()).toEqual([]);
});

test("one small tensor exports as CSV", async ({ app }) => {
  await openByClicking(app, [
    safetensorsFile("m.safetensors", [["m", { shape: [2, 2], values: [0.5, 1.5, 2.5, 3.5] }]]),
  ]);
  await inspect(app, "m");
  await button(app, "Export this variable").click();
  await app.getByRole("radio", { name: "CSV" }).check();
  const { buffer } = await downloadBy(button(app, "Download"));
  expect(buffer.toString().trim().split(/\r?\n/)).toEqual(["0.5,1.5", "2.5,3.5"]);
});

test("a rename is previewed, refuses a clash, and takes slots and ticks along", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  await tickOf(app, "weights/W1").check();
  await actOnSelection(app, "Rename…");
  const dialog = app.getByRole("dialog", { name: "Rename" });
  await expect(dialog.getByRole("textbox", { name: "From" })).toHaveValue("weights/W1");
  await dialog.getByRole("radio", { name: "A scope" }).check();
  await dialog.getByRole("textbox", { name: "From" }).fill("weights/W");
  await dialog.getByRole("textbox", { name: "To" }).fill("biases/b");
  await expect(dialog.getByRole("alert")).toBeVisible();
  await expect(button(app, "Rename")).toBeDisabled();
  await dialog.getByRole("textbox", { name: "To" }).fill("dense/kernel");
  await expect(dialog.getByRole("row", { name: "weights/W1/Adam dense/kernel1/Adam" })).toBeVisible();
  await button(app, "Rename").click();
  await expect(tickOf(app, "dense/kernel1")).toBeChecked();
  await expect(rowOf(app, "dense/kernel1/Adam_1")).toBeVisible();
});

test("a cast counts overflows first, and a format that cannot hold the result says so", async ({ app }) => {
  await openByClicking(app, [safetensorsFile("big.safetensors", [["big", vector(1, 70_000, -1e6)]])]);
  await actOnSelection(app, "Cast…");
  await expect(app.getByRole("dialog")).toContainText("2 overflows");
  await app.getByRole("radio", { name: "bf16" }).check();
  await button(app, "Cast to bf16").click();
  await expect(rowOf(app, "big")).toContainText("bf16");
  await button(app, "Export…").click();
  await app.getByRole("radio", { name: "NumPy .npz" }).check();
  await expect(app.getByRole("dialog").getByRole("alert")).toContainText("bf16");
  await expect(button(app, "Download")).toBeDisabled();
});

test("a merge holds Export back until each collision is resolved", async ({ app }) => {
  for (const name of ["tf1-collide-a", "tf1-collide-b"]) {
    await openFixture(app, name);
    await actOnSelection(app, "Add to merge");
  }
  await expect(app.getByText("3 collisions, 3 unresolved")).toBeVisible();
  await expect(app.getByRole("table", { name: "Merged variables" }).getByRole("row").last()).toContainText("only_b");
  await app.getByRole("combobox", { name: "Resolve Variable_1" }).selectOption("1");
  await expect(app.getByText("2 unresolved")).toBeVisible();
  await expect(button(app, "Export…")).toBeDisabled();

  await button(app, "Keep A for all").click();
  await app.getByRole("combobox", { name: "Resolve Variable_1" }).selectOption("1");
  expect(await hashesIn(await exportByClicking(app))).toEqual({
    ...(await expectedHashes(app, "tf1-collide-a", ["Variable", "same", "only_a"])),
    ...(await expectedHashes(app, "tf1-collide-b", ["Variable_1", "only_b"])),
  });

  await button(app, "Give each part a scope").click();
  await expect(app.getByText("No names collide")).toBeVisible();
  const scoped = Object.keys(await hashesIn(await exportByClicking(app)));
  expect(scoped).toHaveLength(8);
  expect(scoped).toEqual(expect.arrayContaining(["a/Variable", "b/Variable"]));
});
