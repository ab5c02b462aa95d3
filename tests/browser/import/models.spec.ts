// Other frameworks' MNIST models, opened with no hints.
import type { Checkpoint } from "../../../web/api";
import { expect, test } from "../support";
import { digester, testDigits } from "./helpers";

interface Expected {
  mnist: { test_accuracy: number; logits_first_16: number[][] };
}

/** Each with where its layers come from, and the optimizer whose state it holds. */
const MODELS = [
  ["checkpoints/mnist-keras-cnn", "config", "adam"],
  ["checkpoints/mnist-pytorch-cnn", "guessed"],
  ["checkpoints/mnist-tf1-mlp", "config", "adam"],
  ["checkpoints/tf1-softmax-mnist", "config"],
  ["foreign/keras2-get-weights", "guessed"],
  ["foreign/keras2-momentum", "config", "sgd"],
  ["foreign/keras2-tf2-checkpoint", "guessed", "adam"],
  ["foreign/keras3-rescaling", "config", "adam"],
  ["foreign/keras3-tf2-checkpoint", "guessed", "adam"],
  ["foreign/keras3-weights-batchnorm", "guessed", "adam"],
  ["foreign/pytorch-batchnorm-standardised", "guessed", "adam"],
  ["foreign/pytorch-global-average", "guessed"],
  ["foreign/pytorch-lenet-tanh", "guessed"],
  ["foreign/pytorch-square-mlp", "guessed"],
  ["foreign/pytorch-whole-sequential", "config"],
  ["foreign/tf1-bare-cnn", "guessed", "adam"],
  ["foreign/tf1-bare-sigmoid", "guessed", "adam"],
];

for (const [folder, basis, optimizer] of MODELS) {
  test(`${folder} scores as in its framework, goes back unchanged, and learns`, async ({ blank }) => {
    const found = await blank.evaluate(
      async ({ folder, pixels, digest }) => {
        const from = await openCase(folder);
        const trainer = await wr.createTrainer({ from, backend: "cpu" });
        const logits = [...(await trainer.predict(Float32Array.from(pixels, (pixel) => pixel / 255)))];
        const { status, imported } = trainer;
        const [source, exported] = [await digest(from), await digest(await trainer.sourceCheckpoint())];
        const before = await trainer.evaluate("test");
        // A falling rate keeps the noise of the last batches from hiding the gain.
        await trainer.configure({ schedule: { type: "cosine", steps: 200 } });
        await trainer.train({ steps: 200 });
        const after = await trainer.evaluate("test");
        return { logits, status, imported, source, exported, before, after, ...(await expectedOf<Expected>(folder)) };
      },
      { folder, pixels: testDigits(16).pixels, digest: await digester(blank) },
    );
    const errors = found.mnist.logits_first_16.flat().map((logit, at) => Math.abs(logit - found.logits[at]));
    expect(Math.max(...errors)).toBeLessThan(1e-3);
    expect(Math.abs(found.before.accuracy - found.mnist.test_accuracy)).toBeLessThan(0.002);
    expect(found.after.loss).toBeLessThan(found.before.loss);
    expect(found.imported).toMatchObject({ basis, nearChance: false });
    const isAboutRival = (warning: string) => basis === "guessed" && warning.startsWith("A rival fits");
    const warnings = folder.includes("keras3-weights") ? [expect.stringContaining("does not name its optimizer")] : [];
    expect(found.imported?.warnings.filter((warning) => !isAboutRival(warning))).toEqual(warnings);
    expect(found.status.step > 0 ? found.status.settings.optimizer.name : undefined).toBe(optimizer);
    // Keras's velocity is divided by the learning rate and multiplied again, which may change its last bit.
    const isRounded = (name: string) => name.includes("/SGD/m/");
    const expected = Object.entries(found.source).map(([name, it]) => [
      name,
      isRounded(name) ? expect.any(String) : it,
    ]);
    expect(found.exported).toEqual(Object.fromEntries(expected));
  });
}

test("a saved run remembers its source's format, order, nesting and layers, until those change", async ({ blank }) => {
  const found = await blank.evaluate(async () => {
    const outline = ({ format, variables, nesting, metadata }: Checkpoint) => ({
      format,
      nesting,
      names: variables.map(({ name }) => name),
      config: metadata.model_config,
    });
    const outlines = [];
    for (const name of ["keras2-momentum", "pytorch-batchnorm-standardised"]) {
      const from = await openCase(`foreign/${name}`);
      const saved = await (await wr.createTrainer({ from, backend: "cpu" })).checkpoint();
      const trainer = await wr.createTrainer({ from: saved, backend: "cpu" });
      const back = outline(await trainer.sourceCheckpoint());
      await trainer.insertLayer(trainer.model.layers.length, { type: "relu" });
      outlines.push({ source: outline(from), back, edited: outline(await trainer.sourceCheckpoint()) });
    }
    return outlines;
  });
  expect([found[0].source.config, found[1].source.nesting]).toEqual([expect.any(String), expect.any(String)]);
  for (const { source, back, edited } of found) {
    expect(back).toEqual(source);
    expect(edited).toEqual({ ...source, config: undefined });
  }
});

const GRAPHS = [
  ["keras3-lstm", "lstm"],
  ["keras3-lstm-weights", "lstm"],
  ["keras3-residual", "add"],
] as const;

for (const [name, type] of GRAPHS) {
  test(`${name} opens with its ${type} layer`, async ({ blank }) => {
    const types = await blank.evaluate(async (name) => {
      const trainer = await wr.createTrainer({ from: await openCase(`foreign/${name}`), backend: "cpu" });
      return trainer.model.layers.map(({ type }) => type);
    }, name);
    expect(types).toContain(type);
  });
}

test("bare weights of a residual model are refused, with the way to export its graph", async ({ blank }) => {
  const failure = await blank.evaluate(async () =>
    failureOf(wr.createTrainer({ from: await openCase("foreign/pytorch-residual"), backend: "cpu" })),
  );
  expect(failure).toEqual({ code: "unsupported-model", message: expect.stringContaining("torch.onnx.export") });
});

test("a rival from the report can be used in place of the winner", async ({ blank }) => {
  const { rival, model, loss } = await blank.evaluate(async () => {
    const from = await openCase("foreign/pytorch-square-mlp");
    const rival = (await wr.createTrainer({ from, backend: "cpu" })).imported?.candidates[1];
    const trainer = await wr.createTrainer({ from, model: rival?.model, backend: "cpu" });
    return { rival, model: trainer.model, loss: trainer.imported?.candidates[0].loss };
  });
  expect(model).toEqual(rival?.model);
  expect(loss).toBeCloseTo(rival?.loss ?? Number.NaN, 5);
});
