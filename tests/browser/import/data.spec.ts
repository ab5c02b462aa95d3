// The user's own files, through the public module.
import { gzipSync } from "node:zlib";
import { expect, test } from "../support";
import { digester, PIXELS, table, testDigits } from "./helpers";

function idx(shape: number[], values: number[]): number[] {
  const header = Buffer.from([0, 0, 8, shape.length, ...shape.flatMap(() => [0, 0, 0, 0])]);
  for (const [axis, length] of shape.entries()) header.writeUInt32BE(length, 4 + 4 * axis);
  return [...header, ...values];
}

test("a table as a spreadsheet saves it trains to the same bits as the clean one", async ({ blank }) => {
  const clean = table(60, 0);
  const saved = clean.toUpperCase().replaceAll(",", ";").replaceAll(".", ",").replaceAll("\n", "\r\n\r\n");
  const files = [Buffer.from(clean), Buffer.from(`\ufeffReadings;;;;;\r\n${saved}`, "utf16le")];
  const [first, second] = await blank.evaluate(
    ({ files, digest }) =>
      Promise.all(
        files.map(async (bytes) => {
          const data = { train: [new File([Uint8Array.from(bytes)], "readings.csv")] };
          const trainer = await wr.createTrainer({ data, backend: "cpu" });
          await trainer.train({ steps: 20 });
          return digest(await trainer.checkpoint());
        }),
      ),
    { files: files.map((file) => [...file]), digest: await digester(blank) },
  );
  expect(Object.keys(first)).toContain("fc1.weight");
  expect(second).toEqual(first);
});

test("a bad cell is reported by file, row and column", async ({ blank }) => {
  const failure = await blank.evaluate(
    (text) => failureOf(wr.previewData({ train: [new File([text], "readings.csv")] })),
    `${table(9, 0)}0.1,0.2,oops,0.4,0.5,yes\n`,
  );
  expect(failure).toEqual({
    code: "invalid-data",
    message: expect.stringContaining('readings.csv, row 11, column 3 ("c")'),
  });
});

test("a zip that is not an .npz is refused as a zip", async ({ blank }) => {
  const failure = await blank.evaluate(async () =>
    failureOf(wr.previewData({ train: [await fixtureFile("foreign/keras3-lstm", "model.keras")] })),
  );
  expect(failure).toEqual({ code: "invalid-data", message: expect.stringContaining("model.keras is a zip file") });
});

test("digits give one preview and one score as pixel rows, IDX and gzipped IDX", async ({ blank }) => {
  const { pixels, labels } = testDigits(200);
  const header = ["label", ...Array.from({ length: PIXELS }, (_, at) => `pixel${at}`)];
  const rows = labels.map((label, row) => [label, ...pixels.slice(row * PIXELS, (row + 1) * PIXELS)]);
  const pair = [idx([200, 28, 28], pixels), idx([200], labels)];
  const forms = [
    [[...Buffer.from([header, ...rows].join("\n"))]],
    pair,
    pair.map((file) => [...gzipSync(Buffer.from(file))]),
  ];
  const found = await blank.evaluate(
    async (forms) => {
      const from = await openCase("checkpoints/mnist-keras-cnn");
      const open = async (files: string[]) => {
        const train = files.map(
          (file, at) => new File([Uint8Array.from(atob(file), (it) => it.charCodeAt(0))], `${at}`),
        );
        const trainer = await wr.createTrainer({ from, data: { train, devFraction: 0.5 }, backend: "cpu" });
        return { shape: trainer.data.shape, first: trainer.data.preview[0], score: await trainer.evaluate("dev") };
      };
      return Promise.all(forms.map(open));
    },
    forms.map((files) => files.map((file) => Buffer.from(file).toString("base64"))),
  );
  expect(found[0].shape).toEqual([1, 28, 28]);
  expect(found[0].score.accuracy).toBeGreaterThan(0.9);
  expect(found.slice(1)).toEqual([found[0], found[0]]);
});

test("an .npz gives its own test set, with colour first", async ({ blank }) => {
  const summary = await blank.evaluate(async () => wr.previewData({ train: await caseFiles("foreign/npz-rgb") }));
  expect(summary).toMatchObject({ shape: [3, 8, 8], sizes: { train: 162, dev: 18, test: 60 }, scaling: "none" });
  expect(summary.given).toEqual({ dev: false, test: true });
  for (const { label, values } of summary.preview) {
    expect(values.map((value) => value > 0.5)).toEqual(values.map((_, at) => Math.floor(at / 64) === Number(label)));
  }
});

test("resuming asks for the same data, and notices other data", async ({ blank }) => {
  const found = await blank.evaluate(
    async ({ original, reordered, changed, digest }) => {
      const files = (text: string) => ({ train: [new File([text], "readings.csv")] });
      const first = await wr.createTrainer({
        data: { ...files(original), splitSeed: 7 },
        batchSize: 8,
        backend: "cpu",
      });
      await first.train({ steps: 5 });
      const from = await first.checkpoint();
      const resumed = await wr.createTrainer({ from, data: files(reordered), backend: "cpu" });
      const moved = await wr.createTrainer({ from, data: files(changed), allowNewData: true, backend: "cpu" });
      await Promise.all([first, resumed].map((trainer) => trainer.train({ steps: 5 })));
      return {
        ends: [await digest(await first.checkpoint()), await digest(await resumed.checkpoint())],
        scalings: [first.model.normalize, moved.model.normalize],
        without: await failureOf(wr.createTrainer({ from, backend: "cpu" })),
        other: await failureOf(wr.createTrainer({ from, data: files(changed), backend: "cpu" })),
      };
    },
    {
      original: table(60, 0),
      reordered: table(60, 0, ["LABEL", "E", "d", "c", "b", "A"]),
      changed: table(60, 1),
      digest: await digester(blank),
    },
  );
  expect(found.ends[1]).toEqual(found.ends[0]);
  expect(found.scalings[0]?.mean).toHaveLength(5);
  expect(found.scalings[1]).toEqual(found.scalings[0]);
  expect(found.without).toEqual({ code: "data-required", message: expect.stringContaining("readings.csv") });
  expect(found.other.code).toBe("data-changed");
});

test("a saved regression answers raw rows in the label's units, without its data", async ({ blank }) => {
  const rows = Array.from({ length: 200 }, (_, row) => {
    const [area, isFlat] = [50 + ((row * 37) % 100), row % 3 === 0];
    return [area, isFlat ? "flat" : "house", 1000 * area - (isFlat ? 20_000 : 0)].join();
  });
  const { form, typed, filed } = await blank.evaluate(
    async (text) => {
      const data = { train: [new File([text], "homes.csv")] };
      const optimizer = { name: "sgd", learningRate: 0.1 } as const;
      const first = await wr.createTrainer({ data, model: "softmax", optimizer, backend: "cpu" });
      await first.train({ steps: 200 });
      const trainer = await wr.createTrainer({ from: await first.checkpoint(), data: null, backend: "cpu" });
      return {
        form: await trainer.inputForm(),
        typed: await trainer.answer({ rows: [[100, "flat"]] }),
        filed: await trainer.answer({ files: [new File(["Kind;Area\nhouse;60,5\nflat;100"], "new.csv")] }),
      };
    },
    `area,kind,price\n${rows.join("\n")}`,
  );
  expect(form.fields).toMatchObject([{ name: "area" }, { name: "kind", categories: ["flat", "house"] }]);
  expect(typed.answers[0].values[0]).toBeCloseTo(80_000, -2);
  expect(filed.answers[0].values[0]).toBeCloseTo(60_500, -2);
  expect(filed.answers[1]).toEqual(typed.answers[0]);
  expect(filed.csv).toMatch(/^Kind,Area,predicted price\r\nhouse,"60,5",60\d{3}/);
});
