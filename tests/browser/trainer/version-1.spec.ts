// tests/fixtures/run-v1 was written by the first release. Never write it again: every later one must resume it.
import { expect, test } from "../support";

const FOLDER = "run-v1";

interface Frozen {
  variables: [name: string, role: string, sha256: string][];
  /** What the first release got by resuming for `steps` more. */
  resumed: { steps: number; step: number; loss: number; devLoss: number };
}

// The first has every kind of layer, a frozen one, AdamW and a schedule. The second was trained on a table.
for (const name of ["mnist", "table"]) {
  test(`the version 1 run on ${name} opens whole and resumes`, async ({ blank }) => {
    const { found, expected } = await blank.evaluate(
      async ([folder, name]) => {
        const expected = (await expectedOf<Record<string, Frozen>>(folder))[name];
        const from = await openOne([await fixtureFile(folder, `${name}.safetensors`)]);
        const variables = [];
        for (const { name, role } of from.variables) variables.push([name, role, await sha256(await from.read(name))]);
        const data = name === "table" ? { train: [await fixtureFile(folder, "table.csv")] } : "mnist";
        const trainer = await wr.createTrainer({ from, data, backend: "cpu" });
        const result = await trainer.train({ steps: expected.resumed.steps });
        return { found: { variables, ...result, devLoss: (await trainer.evaluate("dev")).loss }, expected };
      },
      [FOLDER, name],
    );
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
  }, FOLDER);
  expect(failure).toEqual({ code: "newer-version", message: expect.stringContaining("newer") });
  expect({ problems, values }).toEqual({ problems: ["newer-version"], values: 10 });
});
