import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, FIXTURES, fixturePaths, pickFiles, test } from "../support";
import { madeFile, safetensorsFile, vector } from "../support/made-files";
import {
  button,
  exportByClicking,
  inspect,
  inspector,
  messages,
  openByClicking,
  openedList,
  openFixture,
  rowOf,
  table,
} from "../support/workspace";

const adamFile = (part: string) => fixturePaths("checkpoints/tf1-adam").filter((path) => path.includes(part));

for (const [first, second] of [
  [".data-", ".index"],
  [".index", ".data-"],
] as const) {
  test(`a lone ${first} names its companion, and a second pick completes it`, async ({ app }) => {
    await pickFiles(app, adamFile(first));
    await expect(openedList(app).getByRole("alert")).toContainText(`my_nn_model.ckpt${second}`);
    await pickFiles(app, adamFile(second));
    await expect(openedList(app).getByRole("alert")).toHaveCount(0);
    await expect(openedList(app).getByRole("listitem")).toHaveCount(1);
    await expect(app.getByText("6 weights, 12 Adam slots")).toBeVisible();
  });
}

test("a bad file gets a card with its problem, and leaves the others alone", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n";
  await pickFiles(app, [madeFile("model.safetensors", pointer), madeFile("empty.pt", "")]);
  const cardOf = (name: string) => openedList(app).getByRole("listitem").filter({ hasText: name });
  await expect(cardOf("model.safetensors")).toContainText("LFS");
  await expect(cardOf("empty.pt").getByRole("alert")).toContainText("empty");
  await expect(rowOf(app, "weights/W1")).toBeVisible();
  await button(app, "Dismiss empty.pt").click();
  await expect(openedList(app).getByRole("listitem")).toHaveCount(2);
});

test("closing cards never loses an edit", async ({ app }) => {
  await openFixture(app, "tf1-adam");
  await button(app, "Strip optimizer state").click();
  await expect(app.getByText("All 6 variables")).toBeVisible();
  await pickFiles(app, [madeFile("empty.pt", ""), safetensorsFile("other.safetensors", [["w", vector(1)]])]);
  await button(app, "Clear list").click();
  await expect(openedList(app).getByRole("listitem")).toHaveText([/my_nn_model/]);
  await button(app, "Close my_nn_model.ckpt").click();
  await messages(app).getByRole("button", { name: "Undo" }).click();
  await expect(app.getByText("All 6 variables")).toBeVisible();
});

test("a picked folder opens", async ({ app }) => {
  const chooser = app.waitForEvent("filechooser");
  await button(app, "Open folder").click();
  await (await chooser).setFiles(join(FIXTURES, "checkpoints/tf1-adam/trained_models"));
  await expect(rowOf(app, "biases/b1/Adam")).toBeVisible();
});

test("folders and files dropped together all appear, and on the Merge tab become its parts", async ({ app }) => {
  const files = ["tf1-adam/trained_models", "mnist-pytorch-cnn/cnn.pt"].map((path) =>
    join(FIXTURES, "checkpoints", path),
  );
  await app.getByRole("tab", { name: "Merge" }).click();
  const browser = await app.context().newCDPSession(app);
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await browser.send("Input.dispatchDragEvent", {
      type,
      x: 700,
      y: 400,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
  await expect(openedList(app).getByRole("listitem")).toHaveCount(2);
  await expect(openedList(app)).toContainText("my_nn_model");
  await expect(openedList(app)).toContainText("PyTorch");
  await expect(app.getByText("No names collide")).toBeVisible();
});

test("a cut download lists what is intact, and selects it in one click", async ({ app }) => {
  const { buffer } = safetensorsFile("", [
    ["early", vector(1, 2)],
    ["late", vector(3, 4)],
  ]);
  await openByClicking(app, [madeFile("cut.safetensors", buffer.subarray(0, -2))]);
  await expect(openedList(app).getByRole("alert")).toContainText("incomplete");
  await button(app, "Select the intact ones").click();
  expect(await (await exportByClicking(app)).evaluate(async (file) => [...(await floats(file, "early"))])).toEqual([
    1, 2,
  ]);
});

test("a file that changes after it was picked says so on its card", async ({ app }, info) => {
  const path = info.outputPath("model.safetensors");
  writeFileSync(path, safetensorsFile("", [["w", vector(...Array(100_000).fill(1))]]).buffer);
  await openByClicking(app, [path]);
  writeFileSync(path, safetensorsFile("", [["w", vector(2)]]).buffer);
  await inspect(app, "w");
  await expect(openedList(app).getByRole("alert")).toContainText("changed");
  await openByClicking(app, [path]);
  await expect(app.getByRole("heading", { name: "model (2)" })).toBeVisible();
});

test("a flipped bit shows on reading that variable, and Check finds it too", async ({ app }) => {
  const files = adamFile("my_nn_model").map((path) => madeFile(basename(path), readFileSync(path)));
  const data = files.find(({ name }) => name.includes(".data-"))?.buffer as Buffer;
  data.writeUInt8(data.readUInt8(0) ^ 1, 0);
  await openByClicking(app, files);
  await inspect(app, "biases/b1");
  await expect(inspector(app).getByRole("alert")).toContainText("checksum");
  await expect(openedList(app)).toContainText("1 problem");
  await button(app, "Check").click();
  await button(app, "Problems 1").click();
  await expect(table(app).getByRole("checkbox", { name: /^Select biases\// })).toHaveCount(1);
});

test("hostile names and metadata stay text", async ({ app }) => {
  const markup = `<img src=x onerror="document.title='run'"><b>bold</b>`;
  const names = [markup, "__proto__", "constructor"];
  const tensors = names.map((name): [string, ReturnType<typeof vector>] => [name, vector(1, 2)]);
  await openByClicking(app, [safetensorsFile("<i>slanted.safetensors", tensors, { "<u>key</u>": markup })]);
  await expect(inspector(app).getByRole("definition").first()).toHaveText(markup);
  for (const name of names) {
    await inspect(app, name);
    await expect(inspector(app).getByRole("code")).toHaveText(name);
  }
  await button(app, "Duplicate").click();
  await expect(app.getByRole("region", { name: "In this browser" })).toContainText("<i>slanted");
  await button(app, "Export…").click();
  await expect(app.getByRole("region", { name: "Python" })).toBeVisible();
  await expect(app.locator("b, i, u, img[src=x]")).toHaveCount(0);
  await expect(app).toHaveTitle("Weightroom");
});

test("the viewer's samples open what they promise", async ({ app }) => {
  await app.getByRole("button", { name: "What are b1/Adam" }).click();
  await expect(rowOf(app, "biases/b1/Adam_1")).toContainText("2nd moment");
  await button(app, "Samples").click();
  await app.getByRole("menuitem", { name: "just some variables" }).click();
  await expect(app.getByText("110 weights")).toBeVisible();
  await button(app, "Samples").click();
  await app.getByRole("menuitem", { name: "two checkpoints" }).click();
  await expect(app.getByText("3 collisions, 3 unresolved")).toBeVisible();
});

test("a double click on a sample opens it once", async ({ app }) => {
  await app.getByRole("button", { name: "What are b1/Adam" }).evaluate((sample: HTMLElement) => {
    sample.click();
    sample.click();
  });
  await expect(rowOf(app, "biases/b1/Adam_1")).toBeVisible();
  await pickFiles(app, [safetensorsFile("later.safetensors", [["w", vector(1)]])]);
  await expect(openedList(app).getByRole("listitem")).toHaveText([/my_nn_model/, /later/]);
});

test("an index finds the shards that are open already", async ({ app }) => {
  const paths = fixturePaths("checkpoints/safetensors-sharded");
  for (const shard of paths.filter((path) => path.endsWith(".safetensors"))) {
    await pickFiles(app, [shard]);
    await expect(openedList(app)).toContainText("safetensors");
  }
  await pickFiles(
    app,
    paths.filter((path) => path.endsWith(".json")),
  );
  await expect(inspector(app)).toContainText("model.safetensors.index.json");
  await expect(openedList(app).getByRole("listitem")).toHaveCount(1);
  await expect(openedList(app).getByRole("alert")).toHaveCount(0);
});

test("a lone .index gives way to its folder", async ({ app }) => {
  await pickFiles(app, adamFile(".index"));
  await expect(openedList(app).getByRole("alert")).toBeVisible();
  const chooser = app.waitForEvent("filechooser");
  await app.getByRole("banner").getByRole("button", { name: "Open folder" }).click();
  await (await chooser).setFiles(join(FIXTURES, "checkpoints/tf1-adam/trained_models"));
  await expect(rowOf(app, "weights/W1")).toBeVisible();
  await expect(openedList(app).getByRole("listitem")).toHaveCount(1);
  await expect(openedList(app).getByRole("alert")).toHaveCount(0);
});

test("the wrong half of a pair is called that, and the right half replaces it", async ({ app }) => {
  const [data = ""] = adamFile(".data-");
  const otherRun = readFileSync(data).map((byte) => byte ^ 1);
  await pickFiles(app, adamFile(".index"));
  await pickFiles(app, [madeFile(basename(data), otherRun)]);
  await expect(button(app, "Add the right file")).toBeVisible();
  await pickFiles(app, [data]);
  await expect(openedList(app).getByRole("alert")).toHaveCount(0);
  await expect(openedList(app).getByRole("listitem")).toHaveText([/20 variables/]);
});

test("a renamed TensorFlow.js weights file is taken, with a note", async ({ app }) => {
  const folder = join(FIXTURES, "checkpoints/tfjs-layers");
  await pickFiles(app, [join(folder, "model.json")]);
  await expect(button(app, "Add the missing file")).toBeVisible();
  await pickFiles(app, [madeFile("mine.bin", readFileSync(join(folder, "model.weights.bin")))]);
  await expect(openedList(app).getByRole("status")).toContainText("mine.bin");
  await expect(openedList(app).getByRole("alert")).toHaveCount(0);
});

test("bytes that no variable uses show on the card, and keep Check from turning green", async ({ app }) => {
  await openByClicking(app, fixturePaths("exporting/pytorch-unused-storage"));
  await expect(openedList(app).getByRole("status")).toContainText("storage");
  await button(app, "Check").click();
  await expect(app.getByRole("list", { name: "Notes" })).toContainText("storage");
  await expect(app.getByText("Every variable is intact, but")).toBeVisible();
  await expect(app.getByText("File intact")).toBeHidden();
});
