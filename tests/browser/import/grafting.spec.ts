// Other frameworks' checkpoints on the user's own data.
import { expect, test } from "../support";
import { digester, table } from "./helpers";

test("an Estimator's network trains only a new layer on .npz data, and keeps its old variables", async ({ blank }) => {
  const found = await blank.evaluate(
    async (digest) => {
      const [from, train] = [await openCase("foreign/tf1-estimator-rgb"), await caseFiles("foreign/npz-rgb")];
      const first = await wr.createTrainer({ from, data: { train }, backend: "cpu" });
      const { layers } = first.model;
      await first.insertLayer(layers.length - 1, { type: "dense", name: "added", units: 16 });
      await first.freeze(layers.flatMap(({ name }) => name ?? []));
      const before = await first.evaluate("test");
      await first.configure({ optimizer: { ...first.status.settings.optimizer, learningRate: 0.01 } });
      await first.train({ steps: 300 });
      // The source's names outlive a save.
      const trainer = await wr.createTrainer({ from: await first.checkpoint(), data: { train }, backend: "cpu" });
      const exported = await openOne(await (await trainer.sourceCheckpoint()).export("tf-bundle"));
      const after = await trainer.evaluate("test");
      return { layers, before, after, source: await digest(from), exported: await digest(exported) };
    },
    await digester(blank),
  );
  expect(found.layers.map(({ type }) => type).join(" ")).toBe("conv2d relu maxpool2d flatten dense relu dense");
  expect(found.after.loss).toBeLessThan(found.before.loss / 2);
  expect(found.after.accuracy).toBeGreaterThan(0.9);
  const old = Object.entries(found.source).filter(([name]) => name.startsWith("old_scope/"));
  expect(old).toHaveLength(18);
  expect(found.exported).toMatchObject(Object.fromEntries(old));
  expect(found.exported["old_scope/added/kernel"]).toContain("f32 [16,16]");
});

test("hand-written [out, in] layers go on with Adam's state from train and dev tables", async ({ blank }) => {
  const found = await blank.evaluate(
    async ({ train, dev, digest }) => {
      const from = await openCase("checkpoints/tf1-adam");
      const data = { train: [new File([train], "train.csv")], dev: [new File([dev], "dev.csv")] };
      const trainer = await wr.createTrainer({ from, data, backend: "cpu" });
      const { step } = trainer.status;
      const [source, untouched] = [await digest(from), await digest(await trainer.sourceCheckpoint())];
      const moments = [
        [...(await floats(from, "weights/W1/Adam_1"))],
        [...(await floats(await trainer.checkpoint(), "optimizer.W1.weight.exp_avg_sq"))],
      ];
      const before = await trainer.evaluate("dev");
      await trainer.train({ steps: 1500 });
      const [after, trained] = [await trainer.evaluate("dev"), await digest(await trainer.sourceCheckpoint())];
      return { step, source, untouched, moments, before, after, trained, sizes: trainer.data.sizes };
    },
    { train: table(80, 0), dev: table(20, 80, ["Label", "E", "d", "c", "B", "a"]), digest: await digester(blank) },
  );
  expect([found.step, found.sizes]).toEqual([50, { train: 80, dev: 20, test: 0 }]);
  expect(found.moments[1]).toEqual(found.moments[0]);
  expect(found.untouched).toEqual(found.source);
  expect(found.after.loss).toBeLessThan(found.before.loss / 2);
  expect(Object.keys(found.trained).sort()).toEqual(Object.keys(found.source).sort());
  expect(found.trained["biases/b1"]).toContain("f32 [4,1]");
  expect(found.trained["weights/W1"]).not.toBe(found.source["weights/W1"]);
});
