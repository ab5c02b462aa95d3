// Memory over a long run, and over many trainers that come and go. Usage: node tests/bench/soak.mjs [cpu|webgpu]
import { readFileSync } from "node:fs";
import { withBlankPage } from "./training/runs.mjs";

const STEPS = 50_000;
const CYCLES = 20;
const megabytes = (bytes) => Number((bytes / 1e6).toFixed(1));

// Every kind of kernel, and small enough for a software adapter to take this many steps.
const layers = [
  { type: "avgpool2d", size: 4 },
  { type: "conv2d", name: "conv", filters: 4, kernel: 2 },
  { type: "relu" },
  { type: "maxpool2d", size: 2 },
  { type: "batchnorm", name: "bn" },
  { type: "flatten" },
  { type: "dropout", rate: 0.1 },
  { type: "dense", name: "fc", units: 10 },
];

/** Resident memory by kind of process, which shows what a worker leaves behind once it has gone. Linux only. */
async function processMemory(browser) {
  if (process.platform !== "linux") return {};
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const resident = ({ id }) => 1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]);
  const total = (kind) => processInfo.filter(({ type }) => type === kind).reduce((sum, one) => sum + resident(one), 0);
  return { "renderer MB": megabytes(total("renderer")), "GPU process MB": megabytes(total("GPU")) };
}

async function soak(page, browser, backend) {
  const create = () =>
    page.evaluateHandle((options) => wr.createTrainer(options), {
      model: { layers },
      backend,
      batchSize: 4,
      devEvery: 5000,
    });
  const train = (trainer, steps) =>
    trainer.evaluate(async (it, count) => {
      await it.train({ steps: count });
      return it.memory();
    }, steps);
  const rows = {};

  const trainer = await create();
  for (let step = STEPS / 5; step <= STEPS; step += STEPS / 5) {
    const { wasm, gpu } = await train(trainer, STEPS / 5);
    rows[`step ${step}`] = {
      "wasm MB": megabytes(wasm),
      "GPU buffers MB": megabytes(gpu),
      ...(await processMemory(browser)),
    };
  }
  await trainer.evaluate((it) => it.dispose());

  for (let cycle = 1; cycle <= CYCLES; cycle++) {
    const passing = await create();
    await train(passing, 20);
    await passing.evaluate((it) => it.dispose());
    await passing.dispose();
    if (cycle % 5) continue;
    // A worker ends a moment after it is told to.
    await page.waitForTimeout(3000);
    rows[`${cycle} trainers disposed`] = { workers: page.workers().length, ...(await processMemory(browser)) };
  }
  console.log(backend);
  console.table(rows);
}

for (const backend of process.argv[2] ? [process.argv[2]] : ["cpu", "webgpu"]) {
  await withBlankPage((page, _, browser) => soak(page, browser, backend));
}
