import type { Page } from "@playwright/test";
import { expect, fixturePaths, pickFiles, test } from "../support";
import { safetensorsFile, type Tensor, vector } from "../support/made-files";
import { button, inspect, inspector, openByClicking, openFixture, rowOf, table, tickOf } from "../support/workspace";

function noise(seed: number, ...shape: number[]): Tensor & { values: number[] } {
  const length = shape.reduce((count, side) => count * side);
  return { shape, values: Array.from({ length }, (_, at) => Math.sin(seed + at * at) / 10) };
}

function gpt2() {
  const block = (number: number): [string, Tensor][] => [
    [`h.${number}.attn.c_attn.bias`, noise(number, 24)],
    [`h.${number}.attn.c_attn.weight`, noise(number, 8, 24)],
    [`h.${number}.ln_1.weight`, noise(number, 8)],
  ];
  const tables: [string, Tensor][] = [
    ["wpe.weight", noise(4, 4, 8)],
    ["wte.weight", noise(5, 50, 8)],
  ];
  return safetensorsFile("model.safetensors", [...[0, 1, 2].flatMap(block), ...tables]);
}

const treemap = (page: Page) => page.getByRole("img", { name: "Treemap" });
const graph = (page: Page) => page.getByRole("region", { name: "Graph" });

test("the overview names the model, and the table follows its order with repeats folded", async ({ app }) => {
  await openByClicking(app, [gpt2()]);
  await expect(inspector(app)).toContainText("GPT-2, 3 blocks of width 8, 1,104 parameters, 50 tokens");
  await expect(inspector(app)).toContainText("From the names and shapes of its weights alone.");
  await expect(table(app).getByRole("row").nth(1)).toContainText("wte.weight");
  await expect(rowOf(app, "h.0.attn.c_attn.weight")).toContainText("8 inputs to 24 outputs");
  await expect(rowOf(app, "group 2")).toContainText("same form as 0");
  await expect(rowOf(app, "h.2.ln_1.weight")).toBeHidden();

  await treemap(app)
    .getByTitle(/^wte\.weight/)
    .click();
  await expect(tickOf(app, "wte.weight")).toBeChecked();
  await treemap(app)
    .getByTitle(/^h\.2\.attn\.c_attn\.weight/)
    .click({ modifiers: ["Shift"] });
  await expect(tickOf(app, "h.2.attn.c_attn.weight")).toBeChecked();
  await expect(app.getByText("2 selected")).toBeVisible();

  await app.getByRole("textbox", { name: "Filter variables" }).fill("c_attn");
  await inspect(app, "h.1.attn.c_attn.weight");
  await expect(inspector(app)).toContainText("8 inputs to 24 outputs");
});

test("a graph is drawn whether it can be trained or not, and a click ticks a layer's variables", async ({ app }) => {
  await openFixture(app, "mnist-keras-cnn");
  await button(app, "Draw the graph").click();
  await graph(app)
    .getByText(/^Conv 3×3/)
    .first()
    .click();
  await expect(app.getByText("2 selected")).toBeVisible();

  await openByClicking(app, fixturePaths("untrainable/onnx-unknown-operator"));
  await expect(graph(app)).toContainText("Mystery");
  await graph(app).getByText("head", { exact: true }).click();
  await expect(tickOf(app, "head.bias")).toBeChecked();
  await expect(tickOf(app, "stem.weight")).not.toBeChecked();
});

test("a run's checkpoints give a timeline, which leads to the first damage", async ({ app }) => {
  const files = [300, 100, 400, 200].map((step, at) => {
    const second = noise(step / 1000, 20, 20);
    if (step >= 300) second.values[7 * 20 + 3] = Number.NaN;
    return safetensorsFile(`${"abcd"[at]}.safetensors`, [
      ["fc1.weight", noise(1, 20, 20)],
      ["fc2.weight", second],
      ["global_step", vector(step)],
    ]);
  });
  await pickFiles(app, files);
  await button(app, "Timeline of 4 checkpoints").click();
  await expect(
    app.getByText("Something first went wrong at step 300 (a). The last sound checkpoint is d."),
  ).toBeVisible();
  const detail = app.getByRole("region", { name: "One weight by step" });
  await expect(detail.getByRole("heading")).toHaveText("fc2.weight");
  await expect(detail.getByRole("img", { name: /^step \d+: / })).toHaveCount(4);
  await button(app, "fc1.weight").click();
  await expect(detail.getByRole("img", { name: /^Movement.* step 200: 0%/ })).toBeVisible();

  await app.getByRole("list", { name: "Troubles" }).getByRole("button", { name: "Show" }).click();
  await expect(inspector(app).locator("td[aria-current=true]")).toHaveText(/nan/i);
  await app.getByRole("tab", { name: "Compare" }).click();
  await app.getByText("4 of 4 checkpoints chosen").click();
  for (const name of ["a", "c"]) await app.getByRole("checkbox", { name, exact: true }).uncheck();
  await expect(app.getByText("No sign of trouble from step 100 to step 200.")).toBeVisible();
});

test("a run's saves in the library give a timeline", async ({ app }) => {
  await app.evaluate(async () => {
    const trainer = await wr.createTrainer({ model: "softmax", backend: "cpu" });
    for (const step of [5, 10, 15]) {
      await trainer.train({ steps: 5 });
      await wr.library.save(`at ${step}`, await trainer.checkpoint(), { run: { id: "run", name: "Digits", step } });
    }
  });
  await app.reload();
  await app.getByRole("tab", { name: "Compare" }).click();
  await app.getByRole("radio", { name: "Timeline" }).check();
  await expect(app.getByText("No sign of trouble from step 5 to step 15.")).toBeVisible();
});
