// Other workers share the CPU's work, and change no bit of the result.
import { join } from "node:path";
import { ISOLATION_HEADERS } from "../../../bin/policy.mjs";
import { serve } from "../../../bin/server.mjs";
import { DIST, ROOT } from "../../../scripts/lib/shell.mjs";
import type { Layer } from "../../../web/api";
import { patchWorkers } from "../faults/workers";
import { expect, openBlank, test } from "../support";

const LAYERS: Layer[] = [
  { type: "conv2d", name: "conv1", filters: 32, kernel: 3 },
  { type: "relu" },
  { type: "conv2d", name: "conv2", filters: 32, kernel: 3 },
  { type: "relu" },
  { type: "maxpool2d", size: 4 },
  { type: "flatten" },
  { type: "dense", name: "head", units: 10 },
];

/** Has the trainer's worker report the shares and the answers that it gets from others. */
function reportSharing(): void {
  const DONE = 3;
  const channel = new BroadcastChannel("sharing");
  const { load } = Atomics;
  Atomics.load = ((state: Int32Array, at: number) => {
    if (state[at] === DONE) channel.postMessage("share");
    return load(state, at);
  }) as typeof load;
  self.Worker = class extends Worker {
    constructor(...parameters: ConstructorParameters<typeof Worker>) {
      super(...parameters);
      this.addEventListener(
        "message",
        ({ data }) => data.value instanceof Float32Array && channel.postMessage("answer"),
      );
    }
  };
}

/** Runs in the page. */
async function trainWith({ threads, layers, frozen }: { threads: number; layers: Layer[]; frozen: string[] }) {
  const seen = new Set<string>();
  const channel = new BroadcastChannel("sharing");
  channel.onmessage = ({ data }) => seen.add(data);
  const trainer = await wr.createTrainer({ model: { layers }, backend: "cpu", threads, batchSize: 37 });
  await trainer.freeze(frozen);
  await trainer.train({ steps: 40 });
  const inputs = Float32Array.from({ length: 400 * 784 }, (_, at) => Math.abs(Math.sin(at)));
  const before = await sha256((await trainer.predict(inputs)).slice().buffer);
  await trainer.train({ steps: 1 });
  const after = await sha256((await trainer.predict(inputs)).slice().buffer);
  const [file] = await (await trainer.checkpoint()).export("safetensors");
  const bits = [before, after, await sha256(await file.arrayBuffer())];
  await trainer.dispose();
  channel.close();
  return { bits, seen: [...seen].sort() };
}

test.use({ serviceWorkers: "block" });

test("with shared memory, helpers take shares of each step", async ({ page }) => {
  const folders = { "/blank/": join(ROOT, "tests/browser/support/blank"), "/": DIST };
  const { origin, close } = await serve(folders, { headers: ISOLATION_HEADERS });
  await patchWorkers(page, reportSharing);
  await openBlank(page, { origin, url: `${origin}/` });
  const alone = await page.evaluate(trainWith, { threads: 1, layers: LAYERS, frozen: [] });
  expect(alone.seen).toEqual([]);
  expect(alone.bits[0]).not.toBe(alone.bits[1]);
  for (const threads of [2, 3]) {
    const shared = await page.evaluate(trainWith, { threads, layers: LAYERS, frozen: [] });
    expect(shared).toEqual({ bits: alone.bits, seen: ["answer", "share"] });
  }
  await close();
});

test("without shared memory, plain workers compute features and predictions", async ({ page, site }) => {
  await patchWorkers(page, reportSharing);
  await openBlank(page, site);
  const frozen = ["conv1", "conv2"];
  const alone = await page.evaluate(trainWith, { threads: 1, layers: LAYERS, frozen });
  expect(await page.evaluate(trainWith, { threads: 3, layers: LAYERS, frozen })).toEqual({
    ...alone,
    seen: ["answer"],
  });
  expect(await page.evaluate(() => failureOf(wr.createTrainer({ threads: 0 })))).toMatchObject({
    code: "invalid-argument",
  });
});
