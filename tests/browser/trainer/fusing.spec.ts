// The CPU's kernels use fused multiply-adds where the browser has relaxed SIMD, and two instructions elsewhere.
import type { Layer } from "../../../web/api";
import { patchWorkers, trainingWorker } from "../faults/workers";
import { expect, test } from "../support";

test.use({ serviceWorkers: "block" });

const BROWSERS = {
  with: () => {
    const { validate } = WebAssembly;
    WebAssembly.validate = (bytes) => Object.assign(self, { isFused: validate(bytes) }).isFused;
  },
  without: () => {
    WebAssembly.validate = () => Object.assign(self, { isFused: false }).isFused;
  },
};

for (const [support, patch] of Object.entries(BROWSERS)) {
  test(`${support} relaxed SIMD, version 1's run goes on as it did`, async ({ blank }) => {
    await patchWorkers(blank, patch);
    const { loss, expected } = await blank.evaluate(async () => {
      const { mnist } = await expectedOf<{ mnist: { resumed: { steps: number; loss: number } } }>("run-v1");
      const from = await openOne([await fixtureFile("run-v1", "mnist.safetensors")]);
      const trainer = await wr.createTrainer({ from, backend: "cpu", threads: 1 });
      return { ...(await trainer.train({ steps: mnist.resumed.steps })), expected: mnist.resumed.loss };
    });
    expect(loss).toBeCloseTo(expected, 4);
    expect(await (await trainingWorker(blank)).evaluate("isFused")).toBe(support === "with");
  });
}

test("a dense layer gives the same bits whether or not it skips zeros", async ({ blank }) => {
  const [skipping, tiled] = await blank.evaluate(async () => {
    const layers: Layer[] = [{ type: "dense", name: "fc", units: 77 }];
    const trainer = await wr.createTrainer({ model: { input: [70], layers }, data: null, backend: "cpu" });
    // The first four rows decide which kernel runs.
    const after = async (lead: number) => {
      const inputs = Float32Array.from({ length: 9 * 70 }, (_, at) => (at < 4 * 70 ? lead : Math.sin(at)));
      return [...(await trainer.predict(inputs)).slice(4 * 77)];
    };
    return [await after(0), await after(1)];
  });
  expect(skipping).toEqual(tiled);
});

test("activations that limit their inputs let NaN through", async ({ blank }) => {
  const types = ["tanh", "sigmoid", "gelu", "silu", "relu6", "hardsigmoid"] as const;
  const outputs = await blank.evaluate(async (types) => {
    const found = [];
    for (const type of types) {
      const model = { input: [1], layers: [{ type: "log" as const }, { type }] };
      const trainer = await wr.createTrainer({ model, data: null, backend: "cpu" });
      found.push(...(await trainer.predict(Float32Array.of(-1))));
      await trainer.dispose();
    }
    return found;
  }, types);
  expect(outputs).toEqual(types.map(() => Number.NaN));
});
