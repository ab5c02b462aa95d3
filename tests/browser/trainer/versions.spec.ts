// Each tests/fixtures/run-v* was written when its format version was new. Never write one again: all must resume.
import { expect, test } from "../support";

interface Frozen {
  variables: [name: string, role: string, sha256: string][];
  /** What that version got by resuming for `steps` more. */
  resumed: { steps: number; step: number; loss: number; devLoss: number };
}

const RUNS = [
  // Every kind of layer of version 1, a frozen one, AdamW and a schedule.
  { folder: "run-v1", name: "mnist" },
  { folder: "run-v1", name: "table", file: "table.csv" },
  // A branch, an LSTM, attention, a frozen layer, scaled targets, RMSprop, clipping and a layer's own rate.
  { folder: "run-v2", name: "regression", file: "table.csv" },
  // From ONNX, with its origin.
  { folder: "run-v2", name: "imported", file: "images.npz" },
  // With the record of its import and of its data files, and a new head.
  { folder: "run-v2", name: "revised", file: "images.npz" },
];

for (const run of RUNS) {
  test(`${run.folder}/${run.name} opens whole and resumes`, async ({ blank }) => {
    const { found, expected } = await blank.evaluate(async ({ folder, name, file }) => {
      const expected = (await expectedOf<Record<string, Frozen>>(folder))[name];
      const from = await openOne([await fixtureFile(folder, `${name}.safetensors`)]);
      const variables = [];
      for (const { name, role } of from.variables) variables.push([name, role, await sha256(await from.read(name))]);
      const data = file ? { train: [await fixtureFile(folder, file)] } : "mnist";
      const trainer = await wr.createTrainer({ from, data, backend: "cpu" });
      const result = await trainer.train({ steps: expected.resumed.steps });
      return { found: { variables, ...result, devLoss: (await trainer.evaluate("dev")).loss }, expected };
    }, run);
    const { step, loss, devLoss } = expected.resumed;
    expect(found).toEqual({
      variables: expected.variables,
      step,
      loss: expect.closeTo(loss, 4),
      devLoss: expect.closeTo(devLoss, 4),
    });
  });
}

test("a run from a newer version says so, and its variables can still be read", async ({ blank }) => {
  const { failure, problems, values } = await blank.evaluate(async (folder) => {
    const bytes = new Uint8Array(await (await fixtureFile(folder, "mnist.safetensors")).arrayBuffer());
    const key = '"weightroom.format":"';
    bytes[new TextDecoder("latin1").decode(bytes).indexOf(key) + key.length] = "9".charCodeAt(0);
    const from = await openOne([new File([bytes], "newer.safetensors")]);
    return {
      failure: await failureOf(wr.createTrainer({ from, backend: "cpu" })),
      problems: from.problems.map(({ code }) => code),
      values: (await floats(from, "head.bias")).length,
    };
  }, "run-v1");
  expect(failure).toEqual({ code: "newer-version", message: expect.stringContaining("newer") });
  expect({ problems, values }).toEqual({ problems: ["newer-version"], values: 10 });
});
