// What differs between real GPUs and browsers: their speed, their limits and how late they answer.
import type { Page } from "@playwright/test";
import type { Layer } from "../../../web/api";
import { patchWorkers, trainingWorker } from "../faults/workers";
import { expect, openBlank, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import { smallData } from "./small-data";

test.use({ serviceWorkers: "block" });

const SMALL: Layer[] = [{ type: "flatten" }, { type: "dense", name: "head", units: 3 }];
const WIDE: Layer[] = [
  { type: "conv2d", name: "conv", filters: 64, kernel: 3, padding: 1 },
  { type: "globalavgpool" },
  { type: "dense", name: "head", units: 3 },
];

function passForHardware(page: Page): Promise<void> {
  return page.evaluate(() => {
    Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => false });
  });
}

// The workers' clocks are replaced, so that these do not depend on this machine's speed.
const CLOCKS = {
  instant: () => {
    performance.now = () => 0;
  },
  slowerCpu: () => {
    let time = 0;
    performance.now = () => (time += Object.hasOwn(navigator.gpu, "requestAdapter") ? 500 : 900);
  },
  slowerGpu: () => {
    let time = 0;
    performance.now = () => (time += Object.hasOwn(navigator.gpu, "requestAdapter") ? 900 : 500);
  },
};

for (const [clock, backend, reason] of [
  ["instant", "cpu", /too little for a GPU/],
  ["slowerCpu", "webgpu", /500 ms on WebGPU and 900 ms on the CPU/],
  ["slowerGpu", "cpu", /900 ms on WebGPU and 500 ms on the CPU/],
] as const) {
  test(`auto takes the faster backend and says so, with the clock ${clock}`, async ({ blank, site }) => {
    await passForHardware(blank);
    await patchWorkers(blank, CLOCKS[clock]);
    const data = await smallData(blank, [1, 6, 6], { seed: 1, pixels: true });
    const before = site.requests.length;
    const outcome = await blank.evaluate(
      async ({ data, layers }) => {
        const options = { model: { layers }, data, batchSize: 2 };
        const chosen = await wr.createTrainer(options);
        const named = await wr.createTrainer({ ...options, backend: chosen.backend });
        const results = [await chosen.train({ steps: 3 }), await named.train({ steps: 3 })];
        return { backend: chosen.backend, reason: chosen.backendReason, results };
      },
      { data, layers: SMALL },
    );
    expect(outcome).toMatchObject({ backend, reason: expect.stringMatching(reason) });
    expect(outcome.results[0]).toEqual(outcome.results[1]);
    expect(site.requests.slice(before).some((path) => path.includes("trainer-gpu"))).toBe(clock !== "instant");
  });
}

test("steps are queued while a read is pending, and a pause waits for them", async ({ blank }) => {
  await patchWorkers(blank, () => {
    const counts = { reads: 0, queuedBehindReads: 0 };
    Object.assign(self, { counts });
    const { mapAsync } = GPUBuffer.prototype;
    GPUBuffer.prototype.mapAsync = async function (this: GPUBuffer, ...range) {
      counts.reads++;
      await mapAsync.apply(this, range);
      await new Promise((resolve) => setTimeout(resolve, 100));
      counts.reads--;
      return undefined;
    };
    const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
    GPUComputePassEncoder.prototype.dispatchWorkgroups = function (this: GPUComputePassEncoder, ...grid) {
      if (counts.reads > 0) counts.queuedBehindReads++;
      return dispatchWorkgroups.apply(this, grid);
    };
  });
  const data = await smallData(blank, [1, 6, 6], { seed: 1, pixels: true });
  const [paused, straight] = await blank.evaluate(
    async ({ data, layers }) => {
      const options = { model: { layers }, data, batchSize: 4, backend: "webgpu" } as const;
      const first = await wr.createTrainer(options);
      first.subscribe((event) => event.type === "progress" && event.step > 10 && first.pause());
      const { step, loss } = await first.train({ steps: 1e6 });
      const second = await wr.createTrainer(options);
      return [
        { step, loss, curve: first.status.history.train },
        { ...(await second.train({ steps: step })), curve: second.status.history.train },
      ];
    },
    { data, layers: SMALL },
  );
  expect(paused).toEqual(straight);
  const worker = await trainingWorker(blank);
  expect(await worker.evaluate("counts.queuedBehindReads")).toBeGreaterThan(0);
});

test("a batch past the adapter's limits is refused with a size that fits", async ({ page, site }) => {
  await openBlank(page, site);
  await patchWorkers(page, () => {
    for (const limit of ["maxStorageBufferBindingSize", "maxBufferSize"]) {
      Object.defineProperty(GPUSupportedLimits.prototype, limit, { get: () => 16 << 20 });
    }
  });
  const outcome = await page.evaluate(async (wide) => {
    const layers: Layer[] = [...wide.slice(0, -1), { type: "dense", name: "head", units: 10 }];
    const trainer = await wr.createTrainer({ model: { layers }, backend: "webgpu", batchSize: 200 });
    const failure = await failureOf(trainer.train({ steps: 1 }));
    await trainer.configure({ batchSize: Number(/batch size of (\d+) or less/.exec(failure.message)?.[1]) });
    const large: Layer[] = [{ type: "flatten" }, { type: "dense", name: "large", units: 6000 }, layers[2]];
    return {
      failure,
      result: await trainer.train({ steps: 1 }),
      backend: trainer.backend,
      ofLayer: await failureOf(trainer.setLayers(large)),
    };
  }, WIDE);
  expect(outcome).toEqual({
    failure: { code: "invalid-setting", message: expect.stringContaining("larger buffers than this GPU allows") },
    result: { step: 1, loss: expect.any(Number) },
    backend: "webgpu",
    ofLayer: { code: "webgpu-unavailable", message: expect.stringMatching(/large.weight is larger than .* \d+ MB/) },
  });
});

test("a product that would keep a GPU busy for long is submitted in parts", async ({ blank }) => {
  await patchWorkers(blank, () => {
    const counts = { unsubmitted: 0, submitted: [] as number[] };
    Object.assign(self, { counts });
    const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
    GPUComputePassEncoder.prototype.dispatchWorkgroups = function (this: GPUComputePassEncoder, ...grid) {
      counts.unsubmitted += grid[0];
      return dispatchWorkgroups.apply(this, grid);
    };
    const { submit } = GPUQueue.prototype;
    GPUQueue.prototype.submit = function (this: GPUQueue, commands) {
      if (counts.unsubmitted > 0) counts.submitted.push(counts.unsubmitted);
      counts.unsubmitted = 0;
      return submit.call(this, commands);
    };
  });
  const create = (backend: "cpu" | "webgpu") => {
    const layers: Layer[] = [{ type: "dense", name: "fc", units: 3072 }];
    return wr.createTrainer({ model: { input: [3072], layers }, data: null, backend });
  };
  const onCpu = await blank.evaluateHandle(create, "cpu" as const);
  const onGpu = await blank.evaluateHandle(create, "webgpu" as const);
  const worker = await trainingWorker(blank);
  await worker.evaluate("counts.submitted = []");
  const gap = await blank.evaluate(
    async (trainers) => {
      const inputs = Float32Array.from({ length: 256 * 3072 }, (_, at) => Math.sin(at));
      const [expected, found] = await Promise.all(trainers.map((trainer) => trainer.predict(inputs)));
      return found.reduce((largest, value, at) => Math.max(largest, Math.abs(value - expected[at])), 0);
    },
    [onCpu, onGpu],
  );
  expect(gap).toBeLessThan(1e-4);
  // The product has 192 tiles of 64x64, and 2^31 multiply-adds are 170 of them. The batch's gather goes first.
  expect(await worker.evaluate("counts.submitted.slice(1)")).toEqual([170, 22]);
});

test("Measure this device checks every kind of kernel, and gives a report to copy", async ({ app, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await ui.createRun(app, { data: table(), backend: "CPU" });
  await ui.showMoreOptions(ui.region(app, "Settings"));
  await ui.button(app, "Measure this device").click();
  const dialog = app.getByRole("dialog", { name: "Measure this device" });
  await expect(dialog).toContainText("Every kernel agrees with the CPU", { timeout: 280_000 });
  await dialog.getByRole("button", { name: "Copy the report" }).click();
  const report = await app.evaluate(() => navigator.clipboard.readText());
  const rows = [...report.matchAll(/\| Agrees \((.+)\) \| [\d.]+ \| [\d.]+ \| [\d.]+x \|/g)];
  expect(rows).toHaveLength(12);
  // These are the only tests with products large enough for the largest tile.
  for (const [row, gap] of rows) expect(Number(gap), row).toBeLessThan(2e-3);
});
