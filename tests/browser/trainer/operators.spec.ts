// Every operator and loss on WebGPU against the CPU, which crate/engine/tests holds to their definitions; and the
// optimizers on both against PyTorch.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Layer, Loss, Settings } from "../../../web/api";
import { expect, FIXTURES, test } from "../support";

interface Case {
  input: number[];
  layers: Layer[];
}

const CASES: [string, Case][] = Object.entries(JSON.parse(readFileSync(join(FIXTURES, "operators.json"), "utf8")));
const LOSSES: Loss[] = ["cross-entropy", "binary-cross-entropy", "mse", "mae", "huber"];
/** One pair of trainers takes all the cases of this many values, so that the engines start only a few times. */
const FEATURES = 300;

test("each operator and each loss takes the same step on both backends", async ({ blank }) => {
  const gaps = await blank.evaluate(
    async ({ cases, losses, features }) => {
      const value = (row: number, column: number) => Math.sin(row * 12.9898 + column * 78.233).toFixed(4);
      const header = ["label", ...Array.from({ length: features }, (_, column) => `x${column}`)];
      const rows = Array.from({ length: 12 }, (_, row) => [row % 3, ...header.slice(1).map((_, at) => value(row, at))]);
      const train = [new File([[header, ...rows].map((row) => row.join()).join("\n")], "waves.csv")];
      const options = {
        model: "softmax",
        data: { train, shape: [features], scaling: "none", devFraction: 0.25, testFraction: 0 },
        optimizer: { name: "sgd", learningRate: 0.1 },
        batchSize: 5,
      } satisfies Parameters<typeof wr.createTrainer>[0];
      const cpu = await wr.createTrainer({ ...options, backend: "cpu" });
      const gpu = await wr.createTrainer({ ...options, backend: "webgpu" });

      const gaps: Record<string, number> = {};
      for (const [index, [name, { input, layers }]] of cases.entries()) {
        const length = input.reduce((total, axis) => total * axis);
        const fromExample = (inputs: string[]) => inputs.map((source) => (source === "input" ? "example" : source));
        const model: Layer[] = [
          { type: "slice", axis: 0, end: length },
          { type: "reshape", name: "example", shape: input },
          { type: "variable", name: `offset${index}`, shape: input },
          { type: "add", name: "start", inputs: ["example", `offset${index}`] },
          ...layers.map((layer) => (layer.inputs ? { ...layer, inputs: fromExample(layer.inputs) } : layer)),
          { type: "flatten" },
          { type: "dense", name: `head${index}`, units: 3 },
        ];
        const results: number[][] = [];
        for (const trainer of [cpu, gpu]) {
          await trainer.setLayers(model);
          await trainer.setLoss(losses[index % losses.length]);
          const found = [(await trainer.train({ steps: 1 })).loss];
          const checkpoint = await trainer.checkpoint();
          for (const { name, dtype } of checkpoint.variables) {
            if (dtype === "f32") found.push(...(await floats(checkpoint, name)));
          }
          results.push(found);
        }
        gaps[name] = Math.max(...results[0].map((expected, at) => Math.abs(expected - results[1][at])));
      }
      return gaps;
    },
    { cases: CASES, losses: LOSSES, features: FEATURES },
  );
  expect(Object.keys(gaps)).toHaveLength(CASES.length);
  expect(Object.entries(gaps).filter(([, gap]) => !(gap < 2e-5))).toEqual([]);
});

interface Optimizers {
  steps: number;
  cases: Record<string, { settings: Partial<Settings>; after: Record<string, number[]> }>;
}

for (const backend of ["cpu", "webgpu"] as const) {
  test(`optimizers, clipping and each layer's own rate match PyTorch on ${backend}`, async ({ blank }) => {
    const gaps = await blank.evaluate(async (backend) => {
      const { steps, cases } = await expectedOf<Optimizers>("optimizers");
      const start = await openOne([await fixtureFile("optimizers", "start.safetensors")]);
      const train = [await fixtureFile("optimizers", "data.npz")];
      const layers: Layer[] = [
        { type: "dense", name: "0", units: 3 },
        { type: "tanh" },
        { type: "dense", name: "2", units: 2 },
      ];
      const data = { train, dev: train, scaling: "none" as const };
      const trainer = await wr.createTrainer({ model: { layers }, loss: "mse", data, backend });
      const gaps: Record<string, number> = {};
      for (const [name, { settings, after }] of Object.entries(cases)) {
        await trainer.configure({ clipping: { type: "none" }, layerSettings: {}, ...settings });
        await trainer.restore(start, { strict: true });
        await trainer.train({ steps });
        const checkpoint = await trainer.checkpoint();
        gaps[name] = 0;
        for (const [variable, expected] of Object.entries(after)) {
          const found = await floats(checkpoint, variable);
          gaps[name] = Math.max(gaps[name], ...expected.map((value, at) => Math.abs(value - found[at])));
        }
      }
      return gaps;
    }, backend);
    expect(Object.keys(gaps)).toHaveLength(7);
    expect(Object.entries(gaps).filter(([, gap]) => !(gap < 1e-5))).toEqual([]);
  });
}
