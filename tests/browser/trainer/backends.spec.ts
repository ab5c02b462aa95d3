// The WGSL kernels against the SIMD ones, which crate/engine/tests compares with the operators' definitions.
import { chromium } from "@playwright/test";
import type { Layer } from "../../../web/api";
import { expect, launchOptions, openBlank, test } from "../support";
import { seededRandom, smallData } from "./small-data";

const MODELS_PER_DATA_SET = 8;

function randomLayers(seed: number, [, rows, columns]: number[]): Layer[] {
  const between = seededRandom(seed * 7919);
  const pick = <T>(...choices: T[]) => choices[between(0, choices.length - 1)];
  const layers: Layer[] = [];
  const width = () => pick(between(1, 13), between(1, 13), between(14, 70));
  const others = (name: string): Layer[] =>
    pick<Layer[]>(
      [],
      [{ type: "relu" }],
      [{ type: "relu" }],
      [{ type: pick("tanh", "sigmoid", "gelu") }],
      [{ type: "batchnorm", name: `${name}_bn` }],
      [{ type: "dropout", rate: 0.3 }, { type: "relu" }],
    );

  let side = Math.min(rows, columns);
  const slide = (most: number, usualStride?: number) => {
    const size = between(1, Math.min(most, side));
    const stride = pick(usualStride ?? size, usualStride ?? size, 1, 2);
    const padding = pick<number | "same">(0, 0, "same", size >> 1);
    side = padding === "same" ? Math.ceil(side / stride) : Math.floor((side + 2 * padding - size) / stride) + 1;
    return { size, stride, padding };
  };
  for (let i = between(1, 2); i > 0; i--) {
    const { size, ...window } = slide(5, 1);
    layers.push({
      type: "conv2d",
      name: `conv${i}`,
      filters: width(),
      kernel: size,
      bias: pick(true, true, false),
      ...window,
    });
    layers.push(...others(`conv${i}`), { type: pick("maxpool2d", "maxpool2d", "avgpool2d"), ...slide(3) });
  }
  layers.push({ type: "flatten" }, ...others("flat"));
  if (between(0, 1))
    layers.push({ type: "dense", name: "hidden", units: width(), bias: pick(true, false) }, ...others("hidden"));
  return [...layers, { type: "dense", name: "head", units: between(3, 9) }];
}

for (const [index, shape] of [
  [1, 12, 9],
  [3, 10, 11],
  [6, 7, 7],
].entries()) {
  test(`random models of ${shape.join("x")} inputs take the same steps on both backends`, async ({ blank }) => {
    const data = await smallData(blank, shape, { seed: index, pixels: index !== 1 });
    const models = Array.from({ length: MODELS_PER_DATA_SET }, (_, i) => randomLayers(index * 100 + i, shape));
    const gaps = await blank.evaluate(
      async ({ data, models, batchSize }) => {
        const optimizer = { name: "sgd", learningRate: 0.05, momentum: 0.5, weightDecay: 0.01 } as const;
        const options = { model: "softmax", data, optimizer, batchSize, shift: 1, flip: true, crop: 0.2 } as const;
        const [cpu, gpu] = [
          await wr.createTrainer({ ...options, backend: "cpu" }),
          await wr.createTrainer({ ...options, backend: "webgpu" }),
        ];
        const gaps = [];
        for (const layers of models) {
          const results = [];
          for (const trainer of [cpu, gpu]) {
            // By way of a model that shares no variable, so that nothing carries over.
            await trainer.setLayers([{ type: "flatten" }, { type: "dense", name: "reset", units: 3 }]);
            await trainer.setLayers(layers);
            const losses = [(await trainer.train({ steps: 2 })).loss, (await trainer.evaluate("dev")).loss];
            const checkpoint = await trainer.checkpoint();
            const stored = checkpoint.variables.filter(({ dtype }) => dtype === "f32");
            results.push([losses, ...(await Promise.all(stored.map(({ name }) => floats(checkpoint, name))))]);
          }
          const [expected, found] = results;
          const largest = (values: ArrayLike<number>) =>
            Array.from(values).reduce((a, b) => Math.max(a, Math.abs(b)), 0);
          gaps.push(
            largest(
              expected.map(
                (values, i) => largest(values.map((value, at) => value - found[i][at])) / Math.max(1, largest(values)),
              ),
            ),
          );
        }
        return gaps;
      },
      { data, models, batchSize: [7, 13, 30][index] },
    );
    for (const [i, gap] of gaps.entries()) expect(gap, JSON.stringify(models[i])).toBeLessThan(3e-4);
  });
}

test("auto passes over a software adapter, and says why", async ({ blank }) => {
  const { isSoftware, choice } = await blank.evaluate(async () => ({
    isSoftware: (await navigator.gpu.requestAdapter())?.info.isFallbackAdapter,
    choice: await wr.chooseBackend("auto"),
  }));
  expect(choice.backend).toBe(isSoftware ? "cpu" : "webgpu");
  expect(choice.reason).toContain(isSoftware ? "software adapter" : "hardware adapter");
});

test("without an adapter, webgpu rejects and auto never downloads the GPU engine", async ({ site }) => {
  const options = launchOptions({ webgpu: false });
  const browser = await chromium.launch({ ...options, args: [...options.args, "--disable-gpu"] });
  const page = await browser.newPage();
  await openBlank(page, site);
  const before = site.requests.length;
  const outcome = await page.evaluate(async () => ({
    failure: await failureOf(wr.createTrainer({ backend: "webgpu" })),
    backend: (await wr.createTrainer()).backend,
  }));
  await browser.close();
  expect(outcome).toEqual({
    failure: { code: "webgpu-unavailable", message: expect.stringContaining("CPU") },
    backend: "cpu",
  });
  expect(site.requests.slice(before).filter((path) => path.includes("trainer-gpu"))).toEqual([]);
});
