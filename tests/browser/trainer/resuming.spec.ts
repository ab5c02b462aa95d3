import type { Layer } from "../../../web/api";
import { expect, openBlank, test } from "../support";
import { smallData } from "./small-data";

const layers: Layer[] = [
  { type: "conv2d", name: "conv", filters: 5, kernel: 3 },
  { type: "batchnorm", name: "bn" },
  { type: "relu" },
  { type: "maxpool2d", size: 2 },
  { type: "flatten" },
  { type: "dropout", rate: 0.2 },
  { type: "dense", name: "fc", units: 3 },
];

for (const backend of ["cpu", "webgpu"] as const) {
  test(`N steps, a save, a reload and N more give the file of 2N steps on ${backend}`, async ({ blank, site }) => {
    const options = { model: { layers }, backend, batchSize: 8, seed: 3, devEvery: 4 };
    const first = await blank.evaluate(
      async ({ data, options }) => {
        const [half, whole] = [
          await wr.createTrainer({ ...options, data }),
          await wr.createTrainer({ ...options, data }),
        ];
        await Promise.all([half.train({ steps: 7 }), whole.train({ steps: 14 })]);
        const [file] = await (await whole.checkpoint()).export("safetensors");
        return {
          id: await wr.library.save("half", await half.checkpoint()),
          hash: await sha256(await file.arrayBuffer()),
        };
      },
      { data: await smallData(blank, [1, 8, 8]), options },
    );
    await openBlank(blank, site);
    const second = await blank.evaluate(
      async ({ data, other, id, backend }) => {
        const from = await wr.library.load(id);
        const refusals = [wr.createTrainer({ from, backend }), wr.createTrainer({ from, backend, data: other })].map(
          failureOf,
        );
        const trainer = await wr.createTrainer({ from, backend, data });
        const { step } = await trainer.train({ steps: 7 });
        const [file] = await (await trainer.checkpoint()).export("safetensors");
        return {
          step,
          hash: await sha256(await file.arrayBuffer()),
          codes: (await Promise.all(refusals)).map(({ code }) => code),
        };
      },
      {
        data: await smallData(blank, [1, 8, 8]),
        other: await smallData(blank, [1, 8, 8], { seed: 1 }),
        id: first.id,
        backend,
      },
    );
    expect(second).toEqual({ step: 14, hash: first.hash, codes: ["data-required", "data-changed"] });
  });
}

test("a copy scores the same, and training one never moves the other", async ({ blank }) => {
  const scores = await blank.evaluate(
    async ({ data, layers }) => {
      const original = await wr.createTrainer({ model: { layers }, data, backend: "cpu", batchSize: 8 });
      await original.train({ steps: 5 });
      const copy = await original.clone();
      const before = [await original.evaluate("dev"), await copy.evaluate("dev")];
      await copy.train({ steps: 5 });
      const between = [await original.evaluate("dev"), await copy.evaluate("dev")];
      await original.train({ steps: 5 });
      return { before, between, after: await original.evaluate("dev") };
    },
    { data: await smallData(blank, [1, 8, 8]), layers },
  );
  expect(scores.before[1]).toEqual(scores.before[0]);
  expect(scores.between[0]).toEqual(scores.before[0]);
  expect(scores.between[1]).not.toEqual(scores.before[0]);
  expect(scores.after).toEqual(scores.between[1]);
});

test("a worker that dies is replaced, and the run goes on bit for bit", async ({ blank }) => {
  const options = { model: { layers }, data: await smallData(blank, [1, 8, 8]), backend: "cpu", batchSize: 8 } as const;
  const trainer = await blank.evaluateHandle((given) => wr.createTrainer(given), options);
  const [worker] = blank.workers();
  await trainer.evaluate((it) => it.train({ steps: 9 }));
  await worker.evaluate(() => void setTimeout(() => self.close()));
  await expect.poll(() => blank.workers().includes(worker)).toBe(false);

  const outcome = await trainer.evaluate(async (it, given) => {
    const events: string[] = [];
    it.subscribe(({ type }) => events.push(type));
    const undisturbed = await wr.createTrainer(given);
    return { found: await it.train({ steps: 6 }), expected: await undisturbed.train({ steps: 15 }), events };
  }, options);
  expect(outcome.found).toEqual(outcome.expected);
  expect(outcome.events).toContain("recovered");
});
