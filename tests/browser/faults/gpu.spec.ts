// A GPU that is missing, unfit, wrong or lost is never used in silence.
import type { Page } from "@playwright/test";
import { expect, launchOptions, openApp, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import { patchWorkers, trainingWorker } from "./workers";

test.use({ serviceWorkers: "block" });

/** Asking for WebGPU by name is refused with the reason, and "Auto" takes the CPU and gives the same reason. */
async function expectRefusal(page: Page, reason: RegExp): Promise<void> {
  await ui.describeRun(page, { data: table(), backend: "WebGPU" });
  await ui.button(page, "Create the model").click();
  await expect(ui.trainTab(page).getByRole("alert")).toContainText(reason);
  await ui.button(page, "Cancel").click();

  await page.getByRole("radio", { name: "Auto" }).check();
  await ui.button(page, "Create the model").click();
  await expect(ui.header(page)).toContainText("CPU");
  await expect(ui.region(page, "Settings")).toContainText(reason);
  await ui.train(page, 5);
}

test("a browser without an adapter trains on the CPU, and says why", async ({ playwright, site }) => {
  const browser = await playwright.chromium.launch(launchOptions({ webgpu: false }));
  try {
    const page = await browser.newPage();
    await openApp(page, site);
    // Where there is a real GPU, leaving out the flag does not hide it.
    await page.evaluate(() => Object.assign(navigator.gpu ?? {}, { requestAdapter: async () => null }));
    await expectRefusal(page, /no WebGPU adapter|does not offer WebGPU/);
  } finally {
    await browser.close();
  }
});

test("an adapter with no optional feature trains", async ({ app }) => {
  await patchWorkers(app, () => {
    Object.defineProperty(GPUAdapter.prototype, "features", { get: () => new Set() });
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = function (this: GPUAdapter, wanted) {
      const [feature] = wanted?.requiredFeatures ?? [];
      return feature ? Promise.reject(new TypeError(`No ${feature}`)) : request.call(this, wanted);
    };
  });
  await ui.createRun(app, { data: table(), backend: "WebGPU" });
  await ui.train(app, 5);
  await expect(ui.header(app)).toContainText("WebGPU");
});

test("a GPU that gets the optimizer or the augmentation wrong is not used", async ({ blank }) => {
  await patchWorkers(blank, () => {
    const compile = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (this: GPUDevice, shader) {
      const code = shader.code
        .replace("seconds[at] = moved_square", "_ = moved_square")
        .replace("COLUMNS - 1u - source.y", "0u");
      return compile.call(this, { ...shader, code });
    };
  });
  const messages = await blank.evaluate(async () => {
    const options = { model: "softmax", backend: "webgpu", optimizer: { name: "sgd", learningRate: 0.1 } } as const;
    const trainer = await wr.createTrainer(options);
    const failures = [
      await failureOf(trainer.configure({ optimizer: { name: "adam", learningRate: 0.1 } })),
      await failureOf(wr.createTrainer({ ...options, flip: true })),
    ];
    return failures.map(({ message }) => message);
  });
  expect(messages).toEqual([
    expect.stringContaining("the optimizer"),
    expect.stringContaining("a first training step"),
  ]);
});

test("a hardware adapter that disagrees with the CPU is not used", async ({ app }) => {
  await app.evaluate(() => {
    Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => false });
  });
  await patchWorkers(app, () => {
    // On this clock no step is too quick for a GPU to be tried.
    let time = 0;
    performance.now = () => (time += 500);
    // A driver whose exponential is wrong.
    const compile = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (this: GPUDevice, shader) {
      return compile.call(this, { ...shader, code: shader.code.replaceAll(/\bexp\(/g, "exp2(") });
    };
  });
  await expectRefusal(app, /disagrees with the CPU/);
});

test("a lost GPU is tried once more and then left for the CPU, and training goes on", async ({ app }) => {
  await patchWorkers(app, () => {
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (this: GPUAdapter, wanted) {
      const device = await request.call(this, wanted);
      addEventListener("lose-gpu", () => device.destroy());
      return device;
    };
  });
  await ui.createRun(app, { data: table(), backend: "WebGPU" });
  await ui.trainEndlessly(app);

  for (const backend of ["WebGPU", "the CPU"]) {
    await ui.reachStep(app, (await ui.figure(app, "Step")) + 1);
    const lostAt = await ui.figure(app, "Step");
    await (await trainingWorker(app)).evaluate(() => dispatchEvent(new Event("lose-gpu")));
    const notice = new RegExp(`The GPU was lost.*in a new worker, on ${backend}`);
    await expect(ui.trainTab(app).getByText(notice)).toBeVisible({ timeout: 200_000 });
    expect(await ui.figure(app, "Step")).toBeGreaterThanOrEqual(lostAt);
  }
  await expect(ui.header(app)).toContainText("CPU");
  await ui.reachStep(app, 2000);
  await ui.pause(app);
  expect((await ui.score(app)).accuracy).toBeGreaterThan(90);
});
