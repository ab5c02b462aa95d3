// The trainer's side of the public module, on MNIST.
import type { TrainerOptions } from "../../../web/api";
import { expect, test } from "../support";

const TARGETS: [TrainerOptions, { steps: number } | { epochs: number }, number][] = [
  [{ model: "softmax", optimizer: { name: "sgd", learningRate: 0.5 }, batchSize: 100 }, { steps: 1000 }, 0.91],
  [{ model: "mlp" }, { epochs: 5 }, 0.97],
  [{ model: "cnn" }, { epochs: 5 }, 0.98],
];

for (const [options, amount, accuracy] of TARGETS) {
  test(`${options.model} reaches ${accuracy} on the test set`, async ({ blank }) => {
    const score = await blank.evaluate(
      async ({ options, amount }) => {
        const trainer = await wr.createTrainer({ ...options, backend: "cpu" });
        await trainer.train(amount);
        return trainer.evaluate("test");
      },
      { options, amount },
    );
    expect(score.accuracy).toBeGreaterThanOrEqual(accuracy);
  });
}

test("a checkpoint has PyTorch's names, and slots under their weights", async ({ blank }) => {
  const { step, variables } = await blank.evaluate(async () => {
    const trainer = await wr.createTrainer({ model: "softmax", backend: "cpu" });
    const { step } = await trainer.train({ epochs: 1 });
    return { step, variables: (await trainer.checkpoint()).variables };
  });
  expect(step).toBe(859);
  const listed = Object.fromEntries(variables.map(({ name, shape, role, owner }) => [name, [shape, role, owner]]));
  expect(Object.keys(listed)).toHaveLength(8);
  expect(listed).toMatchObject({
    "fc1.weight": [[10, 784], "weight", undefined],
    "optimizer.fc1.weight.exp_avg_sq": [[10, 784], "slot", "fc1.weight"],
    "optimizer.fc1.bias.step": [[], "slot", "fc1.bias"],
  });
});

test("bad options and arguments name their cause, and leave the trainer usable", async ({ blank }) => {
  const { failures, step } = await blank.evaluate(async () => {
    const layers = (...given: unknown[]) => ({ model: { layers: [{ type: "flatten" }, ...given] } });
    const trainer = await wr.createTrainer({ model: "softmax", backend: "cpu" });
    const create = (options: unknown) => () => wr.createTrainer({ backend: "cpu", ...(options as object) });
    const attempts = [
      create({ model: "resnet" }),
      create(layers({ type: "lstm", name: "memory" })),
      create(layers({ type: "dense", name: "head", units: -1 })),
      create(layers({ type: "dense", name: "head", units: 10, activation: "relu" })),
      create({ batchSize: 1.5 }),
      create({ optimizer: { name: "sgd", learningRate: 0.1, momentum: Number.NaN } }),
      () => trainer.train({ steps: -1 }),
      () => trainer.predict(new Float32Array(5)),
      () => trainer.freeze(["fc9"]),
      () => trainer.insertLayer(9, { type: "relu" }),
      () => trainer.insertLayer(1, { type: "conv2d", name: "late", filters: 2, kernel: 3 }),
      () => trainer.evaluate("train" as "dev"),
    ];
    const failures = [];
    for (const attempt of attempts) failures.push(await failureOf(attempt()));
    const { step } = await trainer.train({ steps: 2 });
    await trainer.dispose();
    return { failures: [...failures, await failureOf(trainer.train({ steps: 1 }))], step };
  });
  const expected = [
    ["invalid-model", "resnet"],
    ["invalid-model", '"memory"'],
    ["invalid-model", '"head"'],
    ["invalid-model", '"activation"'],
    ["invalid-setting", "batchSize"],
    ["invalid-setting", "momentum"],
    ["invalid-argument", "steps"],
    ["invalid-argument", "784"],
    ["unknown-layer", "fc9"],
    ["invalid-argument", "0 to 2"],
    ["invalid-model", '"late"'],
    ["invalid-argument", "dev"],
    ["disposed", "disposed"],
  ];
  expect(failures).toEqual(expected.map(([code, words]) => ({ code, message: expect.stringContaining(words) })));
  expect(step).toBe(2);
});

test("calls keep their order, and reading, a new rate and pausing do not wait for training", async ({ blank }) => {
  const outcome = await blank.evaluate(async () => {
    const trainer = await wr.createTrainer({ model: "mlp", backend: "cpu" });
    const queued = await Promise.all([
      trainer.train({ steps: 3 }),
      trainer.freeze(["fc1"]),
      trainer.train({ steps: 4 }),
    ]);
    const endless = trainer.train({ steps: 1e9 });
    await new Promise((progressed) => trainer.subscribe(progressed));
    await trainer.configure({ optimizer: { name: "adam", learningRate: 0.005 } });
    const logits = await trainer.predict(new Float32Array(2 * 784));
    await trainer.pause();
    return {
      steps: [queued[0].step, queued[2].step],
      logits: logits.length,
      result: await endless,
      status: trainer.status,
      frozen: await trainer.checkFrozen(),
    };
  });
  expect(outcome.steps).toEqual([3, 7]);
  expect(outcome.logits).toBe(20);
  expect(outcome.result).toMatchObject({ stopped: "paused", step: outcome.status.step });
  expect(outcome.status.learningRate).toBe(0.005);
  expect(outcome.frozen.map(({ identical }) => identical)).toEqual([true, true]);
});

for (const backend of ["cpu", "webgpu"] as const) {
  test(`a run that diverges on ${backend} goes back, and trains on at a lower rate`, async ({ blank }) => {
    const outcome = await blank.evaluate(async (backend) => {
      const trainer = await wr.createTrainer({
        model: "mlp",
        backend,
        batchSize: 8,
        optimizer: { name: "sgd", learningRate: 1e30 },
      });
      const failure = await failureOf(trainer.train({ steps: 20 }));
      const [step, problems] = [trainer.status.step, await (await trainer.checkpoint()).verify()];
      await trainer.configure({ optimizer: { name: "sgd", learningRate: 0.1 } });
      await trainer.train({ steps: 40 });
      return { failure, step, problems, accuracy: (await trainer.glimpse(0)).accuracy };
    }, backend);
    expect(outcome).toMatchObject({ failure: { code: "diverged" }, step: 0, problems: [] });
    // An untrained model gets a tenth right.
    expect(outcome.accuracy).toBeGreaterThan(0.4);
  });
}
