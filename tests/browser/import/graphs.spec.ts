// Models with branches, sequences and other losses, through the module. Their own framework trained each for a few
// steps. crate/import/tests has many more, on the CPU.
import { expect, test } from "../support";

interface Recipe {
  files: string[];
  loss: "cross-entropy" | "binary-cross-entropy" | "mse" | "mae" | "huber";
  batchSize: number;
  learningRate: number;
  before: number;
  losses: number[];
  after: number;
}

const CASES = [
  ["cpu", "keras3-attention"],
  ["cpu", "keras3-autoencoder"],
  ["cpu", "onnx-tied-language-model-unfolded"],
  ["cpu", "onnx-stacked-lstm-dynamo-unfolded"],
  ["cpu", "tf1-batch-norms"],
  ["webgpu", "onnx-squeeze-and-excite"],
] as const;

for (const [backend, name] of CASES) {
  test(`${name} trains on ${backend} as its framework trains it, and goes back`, async ({ blank }) => {
    const { found, expected, strays } = await blank.evaluate(
      async ({ folder, backend }) => {
        const recipe = await expectedOf<Recipe>(folder);
        const start = await openCase(folder);
        const theirs = await openOne(
          await Promise.all(recipe.files.map((path) => fixtureFile(`${folder}/trained`, path))),
        );
        const examples = [await fixtureFile(folder, "data.npz")];
        const trainer = await wr.createTrainer({
          from: start,
          backend,
          loss: recipe.loss,
          data: { train: examples, dev: examples, scaling: "none" },
          optimizer: { name: "sgd", learningRate: recipe.learningRate },
          batchSize: recipe.batchSize,
          shuffle: false,
        });
        const found = [(await trainer.evaluate("dev")).loss];
        for (const _ of recipe.losses) found.push((await trainer.train({ steps: 1 })).loss);
        found.push((await trainer.evaluate("dev")).loss);

        // Each variable must land within 2% of how far the framework moved it.
        const moved = new Map((await wr.compare(start, theirs)).map((row) => [row.name, row.maxAbsDiff ?? 0]));
        const strays = (await wr.compare(await trainer.sourceCheckpoint(), theirs)).filter(
          ({ name, status, maxAbsDiff = 0 }) =>
            !["same", "changed"].includes(status) || !(maxAbsDiff <= 1e-5 + 0.02 * (moved.get(name) ?? 0)),
        );
        return { found, expected: [recipe.before, ...recipe.losses, recipe.after], strays };
      },
      { folder: `graphs/${name}`, backend },
    );
    expect(found).toEqual(expected.map((loss) => expect.closeTo(loss, 3)));
    expect(strays).toEqual([]);
  });
}

test("an ONNX model is described without an engine, and predicts without data", async ({ blank, site }) => {
  const folder = "graphs/onnx-squeeze-and-excite";
  const before = site.requests.length;
  const summary = await blank.evaluate(async (folder) => wr.describeModel(await openCase(folder)), folder);
  expect(summary.refusal).toBeUndefined();
  expect(summary.layers.at(-1)?.output).toEqual([5]);
  expect(site.requests.slice(before).filter((path) => /trainer-(cpu|gpu)/.test(path))).toEqual([]);

  const outcome = await blank.evaluate(async (folder) => {
    const from = await openCase(folder);
    const trainer = await wr.createTrainer({ from, data: null, backend: "cpu" });
    const [file] = await (await trainer.checkpoint()).export("onnx");
    return {
      outputs: (await trainer.predict(new Float32Array(2 * 3 * 12 * 12))).length,
      failure: (await failureOf(trainer.train({ epochs: 1 }))).code,
      statuses: [...new Set((await wr.compare(from, await openOne([file]))).map(({ status }) => status))],
    };
  }, folder);
  expect(outcome).toEqual({ outputs: 10, failure: "data-required", statuses: ["same"] });
});

test("an ONNX model goes back as its own graph, with the names of its classes", async ({ blank }) => {
  const outcome = await blank.evaluate(async (folder) => {
    const examples = [await fixtureFile(folder, "data.npz")];
    const data = { train: examples, dev: examples, scaling: "none" as const };
    const exportOf = async (from: Awaited<ReturnType<typeof openCase>>) => {
      const trainer = await wr.createTrainer({ from, data, backend: "cpu" });
      return (await trainer.checkpoint()).export("onnx");
    };
    const source = await openCase(folder);
    const once = await exportOf(source);
    const twice = await exportOf(await openOne(once));
    const { metadata } = await openOne(twice);
    return {
      classes: metadata.classes,
      isSameProducer: metadata.producer_name === source.metadata.producer_name,
      growth: (twice[0] as File).size - (once[0] as File).size,
    };
  }, "/fixtures/graphs/onnx-chain-opset-11");
  expect(outcome).toEqual({ classes: '["0","1","2"]', isSameProducer: true, growth: 0 });
});

test("a graph gets a new head, trains only that, and keeps the best save of the model before", async ({ blank }) => {
  const outcome = await blank.evaluate(async (folder) => {
    const from = await openCase(folder);
    const examples = [await fixtureFile(folder, "data.npz")];
    const data = { train: examples, dev: examples, scaling: "none" as const };
    const autosave = { run: { id: "graph", name: "Graph" } };
    const trainer = await wr.createTrainer({ from, data, backend: "cpu", batchSize: 8, autosave });
    await trainer.recordDev();
    await trainer.replaceHead();
    const scoreAfterEdit = trainer.status.score;
    const { newLayers } = trainer.status;
    await trainer.freeze(trainer.model.layers.flatMap(({ name }) => (name && !newLayers.includes(name) ? [name] : [])));
    await trainer.train({ steps: 3 });
    await trainer.recordDev();
    const rows = await wr.compare(from, await trainer.sourceCheckpoint());
    return {
      scoreAfterEdit,
      cachesFeatures: trainer.status.cachesFeatures,
      changed: rows.flatMap(({ name, status }) => (status === "same" ? [] : [name])).sort(),
      bestSteps: (await wr.library.list()).flatMap(({ kind, run }) => (kind === "best" ? [run?.step] : [])),
    };
  }, "graphs/onnx-squeeze-and-excite");
  expect(outcome).toEqual({ cachesFeatures: true, changed: ["fc.bias", "fc.weight"], bestSteps: [3, 0] });
});
