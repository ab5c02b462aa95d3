// ls, check and diff.
import { spawn } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { expect } from "../support";
import { COMMAND, fixture, json, outcomeOf, weightroom } from "../support/command";
import { test } from "../support/hub";
import { safetensorsFile, type Tensor, vector } from "../support/made-files";

function saved(name: string, ...tensors: [string, Tensor][]): string {
  const path = test.info().outputPath(name);
  writeFileSync(path, safetensorsFile(name, tensors).buffer);
  return path;
}

const facts = (variables: Record<string, unknown>[]) =>
  Object.fromEntries(variables.map(({ name, dtype, shape }) => [name, { dtype, shape }]));
const expectedFacts = (name: string) =>
  facts(JSON.parse(readFileSync(fixture(`${name}/expected.json`), "utf8")).variables);

for (const [name, path] of [
  ["tf1-adam", ""],
  ["tf1-adam", "trained_models/my_nn_model.ckpt"],
  ["tf1-adam", "trained_models/my_nn_model.ckpt.index"],
  ["safetensors-sharded", "model.safetensors.index.json"],
  ["onnx-external-data", "model.onnx"],
  ["keras3-archive", "model.keras"],
]) {
  test(`ls lists ${name}/${path}`, async () => {
    const { variables, problems } = await json("ls", fixture(`${name}/${path}`));
    expect(facts(variables)).toEqual(expectedFacts(name));
    expect(problems).toEqual([]);
  });
}

test("ls gives a table with roles, and the latest of a folder's steps first", async () => {
  expect((await weightroom("ls", fixture("tf1-adam"))).stdout).toMatch(/^weights\/W1\/Adam +f32 +\d+×\d+ +slot /m);
  expect(await json("ls", fixture("tf1-estimator-folder"))).toMatchObject({
    name: "model.ckpt-100",
    others: [{ name: "model.ckpt-50" }],
  });
  expect(await json("ls", fixture("tf1-estimator-folder"), "--checkpoint", "2")).toMatchObject({
    name: "model.ckpt-50",
  });
});

test("ls and check read a model on the hub", async ({ hub }) => {
  hub.addFixture("acme/tiny", "safetensors-sharded");
  const env = { ...process.env, HF_ENDPOINT: hub.origin };
  const run = (name: string) => outcomeOf(spawn(COMMAND, [name, `${hub.origin}/acme/tiny`, "--json"], { env }));
  expect(facts(JSON.parse((await run("ls")).stdout).variables)).toEqual(expectedFacts("safetensors-sharded"));
  expect(JSON.parse((await run("check")).stdout)).toMatchObject({ ok: true, problems: [] });
});

test("no control character of a name reaches the terminal", async () => {
  const name = "a\u001b[2J\n\u009b\u202eb";
  const path = saved("odd.safetensors", [name, vector(Number.NaN)]);
  const other = saved("other.safetensors", ["plain", vector(1)]);
  for (const args of [
    ["ls", path],
    ["ls", path, "--json"],
    ["check", path],
    ["diff", path, other],
  ]) {
    const { stdout, stderr } = await weightroom(...args);
    expect(stdout).toContain("a\\u001b[2J");
    expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect((await json("ls", path)).variables[0].name).toBe(name);
});

test("check exits with 0 for a sound file, and with 1 for NaN, a flipped bit, a cut or no checkpoint", async () => {
  expect(await weightroom("check", fixture("tf1-adam"))).toMatchObject({ status: 0 });

  const withNan = await weightroom("check", saved("nan.safetensors", ["w", vector(1, Number.NaN)]), "--json");
  expect(withNan.status).toBe(1);
  expect(JSON.parse(withNan.stdout)).toMatchObject({ ok: false, findings: [{ kind: "not-finite", variable: "w" }] });

  const folder = test.info().outputPath("flipped");
  cpSync(fixture("tf1-adam/trained_models"), folder, { recursive: true });
  const dataPath = `${folder}/my_nn_model.ckpt.data-00000-of-00001`;
  const data = readFileSync(dataPath);
  data[data.length - 4] ^= 1;
  writeFileSync(dataPath, data);
  expect(await weightroom("check", folder)).toMatchObject({ status: 1, stdout: expect.stringContaining("checksum") });

  const cut = saved("cut.safetensors", ["v", vector(1)], ["w", vector(1, 2)]);
  writeFileSync(cut, readFileSync(cut).subarray(0, -2));
  expect(await weightroom("check", cut)).toMatchObject({ status: 1, stdout: expect.stringContaining("incomplete") });
  writeFileSync(cut, "<!doctype html>");
  expect(await weightroom("check", cut)).toMatchObject({ status: 1, stdout: expect.stringContaining("web page") });
});

test("diff says what changed and by how much", async () => {
  const a = saved("a.safetensors", ["same", vector(1)], ["moved", vector(1, 2)], ["gone", vector(1)]);
  const b = saved("b.safetensors", ["same", vector(1)], ["moved", vector(1, 2.5)]);
  expect(await json("diff", a, b)).toMatchObject({
    same: false,
    differences: [
      { name: "moved", status: "changed", maxAbsDiff: 0.5 },
      { name: "gone", status: "only-a" },
      { name: "same", status: "same" },
    ],
  });
  const { status, stdout } = await weightroom("diff", a, b, "--exit-code");
  expect(status).toBe(1);
  expect(stdout).toContain("1 changed, 1 only in A, 1 same");
  expect(await weightroom("diff", a, a, "--exit-code")).toMatchObject({ status: 0, stdout: "3 same\n" });
});

test("each subcommand has its help, and misuse exits with 2", async () => {
  for (const name of ["ls", "check", "diff", "export"]) {
    const usage = expect.stringContaining(`Usage: weightroom ${name}`);
    expect(await weightroom(name, "--help")).toMatchObject({ status: 0, stdout: usage });
    expect(await weightroom(name)).toMatchObject({ status: 2, stdout: "", stderr: usage });
    expect(await weightroom(name, fixture("tf1-adam"), "--nonsense")).toMatchObject({ status: 2 });
  }
  expect(await weightroom("ls", "no-such-file")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no-such"),
  });
  expect(await weightroom("no-such-file")).toMatchObject({ status: 2 });
});
