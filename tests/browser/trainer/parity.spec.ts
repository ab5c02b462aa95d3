// Twenty steps from known weights, against what PyTorch computed. The fixtures' runs.json has each run's settings.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Layer, Optimizer } from "../../../web/api";
import { expect, FIXTURES, test } from "../support";

const FOLDER = "pytorch-training-steps";
const relu: Layer = { type: "relu" };
const flatten: Layer = { type: "flatten" };
const pool: Layer = { type: "maxpool2d", size: 2 };
const dense = (name: string, units: number): Layer => ({ type: "dense", name, units });
const conv = (name: string, filters: number, padding: number): Layer => ({
  type: "conv2d",
  name,
  filters,
  kernel: 3,
  padding,
});

const MODELS: Record<string, Layer[]> = {
  mlp: [flatten, dense("fc1", 24), relu, dense("fc2", 16), relu, dense("fc3", 10)],
  cnn: [
    conv("conv1", 4, 1),
    relu,
    pool,
    { type: "batchnorm", name: "bn" },
    conv("conv2", 6, 0),
    relu,
    pool,
    flatten,
    dense("fc", 10),
  ],
};

interface Run {
  initial: string;
  final: string;
  optimizer: string;
  settings: { lr: number; momentum?: number; weight_decay?: number };
  frozen: string[];
  losses: number[];
}

const runs: Record<string, Run> = JSON.parse(readFileSync(join(FIXTURES, FOLDER, "runs.json"), "utf8")).runs;

for (const backend of ["cpu", "webgpu"] as const) {
  test(`all ten PyTorch runs repeat within 1e-4 on ${backend}`, async ({ blank }) => {
    expect(Object.keys(runs)).toHaveLength(10);
    for (const [name, run] of Object.entries(runs)) {
      const { lr, momentum, weight_decay } = run.settings;
      const optimizer = {
        name: run.optimizer.toLowerCase(),
        learningRate: lr,
        momentum,
        weightDecay: weight_decay,
      } as Optimizer;
      const options = {
        model: { layers: MODELS[name.split("-")[0]] },
        backend,
        optimizer,
        batchSize: 32,
        shuffle: false,
      };
      const gaps = await blank.evaluate(
        async ({ folder, run, options }) => {
          const trainer = await wr.createTrainer(options);
          await trainer.restore(await openOne([await fixtureFile(folder, run.initial)]), { strict: true });
          await trainer.freeze(run.frozen);
          const losses = [];
          for (const loss of run.losses) losses.push(Math.abs((await trainer.train({ steps: 1 })).loss - loss));
          const [ours, theirs] = [await trainer.checkpoint(), await openOne([await fixtureFile(folder, run.final)])];
          const weights = [];
          for (const { name } of theirs.variables.filter(({ dtype }) => dtype === "f32")) {
            const [found, expected] = [await floats(ours, name), await floats(theirs, name)];
            weights.push(Math.max(...expected.map((value, i) => Math.abs(value - found[i]))));
          }
          await trainer.dispose();
          return { loss: Math.max(...losses), weight: Math.max(...weights) };
        },
        { folder: FOLDER, run, options },
      );
      expect(gaps.loss, name).toBeLessThan(1e-4);
      expect(gaps.weight, name).toBeLessThan(1e-4);
    }
  });
}
