import { spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Page } from "@playwright/test";
import { writeSafetensors } from "../checkpoint/on-disk.mjs";
import { downloadBy, expect, fixturePaths, test } from "../support";
import { COMMAND, fixture, json, outcomeOf, weightroom } from "../support/command";
import { safetensorsFile, type Tensor, vector } from "../support/made-files";
import { actOnSelection, button, openByClicking, tickOf } from "../support/workspace";

const here = (name = "") => test.info().outputPath(name);
const namesIn = async (path: string) => (await json("ls", path)).variables.map(({ name }: { name: string }) => name);

function saved(name: string, ...tensors: [string, Tensor][]): string {
  writeFileSync(here(name), safetensorsFile(name, tensors).buffer);
  return here(name);
}

/** Opens copies, which are then where the dialog's command looks for them. */
async function openCopy(page: Page, name: string, prefix = ""): Promise<void> {
  const copies = fixturePaths(`checkpoints/${name}`).flatMap((path) => {
    if (basename(path) === "checkpoint") return [];
    cpSync(path, here(prefix + basename(path)));
    return here(prefix + basename(path));
  });
  await openByClicking(page, copies);
}

/** With the export dialog open: runs its command in a shell, and compares the files with the downloads. */
async function expectSameBytes(page: Page, ...expectedWords: string[]): Promise<void> {
  const shown = page.getByRole("region", { name: "Command" }).locator("pre");
  for (const words of expectedWords) await expect(shown).toContainText(words);
  const script = `weightroom() { "$COMMAND" "$@"; }\n${await shown.textContent()}`;
  const outcome = await outcomeOf(spawn("bash", ["-c", script], { cwd: here(), env: { ...process.env, COMMAND } }));
  expect(outcome).toMatchObject({ status: 0 });

  const singles = await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Save / })
    .all();
  const names: string[] = [];
  for (const save of singles.length > 0 ? singles : [button(page, "Download")]) {
    const { name, buffer } = await downloadBy(save);
    expect(readFileSync(join(here("exported"), name)).equals(buffer), name).toBe(true);
    names.push(name);
  }
  expect(readdirSync(here("exported")).sort()).toEqual(names.sort());
}

async function rename(page: Page, kind: string, from: string, to: string): Promise<void> {
  await actOnSelection(page, "Rename…");
  await page.getByRole("radio", { name: kind }).check();
  await page.getByRole("textbox", { name: "From" }).fill(from);
  await page.getByRole("textbox", { name: "To" }).fill(to);
  await button(page, "Rename").click();
}

test("the dialog's command repeats a strip, a rename, a cast and a selection", async ({ app }) => {
  await openCopy(app, "tf1-adam");
  await button(app, "Strip optimizer state").click();
  await rename(app, "A regex", "^weights/(?=W)", "it's $&=");
  await actOnSelection(app, "Cast…");
  await button(app, "Cast to f16").click();
  for (const name of ["biases/b1", "biases/b2", "biases/b3", "it's weights/=W2"]) await tickOf(app, name).check();
  await button(app, "Export…").click();
  await expectSameBytes(app, "--strip", "--cast f16", "--select 'biases/*'", "--format tf-bundle");
});

test("the dialog's command renames by labels and exports by them", async ({ app }) => {
  await openCopy(app, "tf2-keras3-adam");
  await rename(app, "A scope", "sequential/", "net/");
  await button(app, "Export…").click();
  await app.getByRole("radio", { name: "safetensors" }).check();
  await expectSameBytes(app, "--rename sequential/=net/", "--format safetensors");
});

test("the dialog's command takes out a bare state_dict", async ({ app }) => {
  await openCopy(app, "pytorch-lightning-shaped");
  await button(app, "Bare state_dict").click();
  await button(app, "Export…").click();
  await expectSameBytes(app, "--bare-prefix", "--format pytorch");
});

test("the dialog's command merges parts that have edits of their own", async ({ app }) => {
  await openCopy(app, "tf1-collide-a", "a-");
  await actOnSelection(app, "Add to merge");
  await openCopy(app, "tf1-collide-b", "b-");
  for (const name of ["Variable_1", "only_b"]) await tickOf(app, name).check();
  await actOnSelection(app, "Add to merge");
  await app.getByRole("combobox", { name: "Resolve Variable_1" }).selectOption("1");
  await button(app, "Export…").click();
  await expectSameBytes(app, "--and", "--keep Variable_1=2");
});

test("edits apply in their order, and an average takes weights", async () => {
  const a = saved("a.safetensors", ["enc.w", vector(0, 4)], ["enc.b", vector(1)], ["head.w", vector(1)]);
  const b = saved("b.safetensors", ["enc.w", vector(4, 8)], ["enc.b", vector(1)], ["head.w", vector(1)]);
  const edits = ["--rename", "enc.=net.", "--select", "net.*", "--remove", "net.b"];
  await json("export", a, b, "--average", "--weights", "3,1", ...edits, "-o", here("mean.csv"));
  expect(readFileSync(here("mean.csv"), "utf8").trim().split(/\s+|,/).map(Number)).toEqual([1, 5]);

  expect(await weightroom("export", a, b, "-o", here("both.pt"))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--on-collision"),
  });
  await json("export", a, b, "--scope", "", "--scope", "b.", "--select", "*head*", "-o", here("both.pt"));
  expect(await namesIn(here("both.pt"))).toEqual(["head.w", "b.head.w"]);
});

test("a cast warns of what it loses, and a format that cannot hold the result writes nothing", async () => {
  const source = saved("big.safetensors", ["big", vector(1, 70_000)]);
  const cast = await weightroom("export", source, "--cast", "f16", "-o", here("half.safetensors"));
  expect(cast).toMatchObject({ status: 0, stderr: expect.stringMatching(/warning: .*infinit/) });
  const refused = await weightroom("export", source, "--cast", "bf16", "-o", here("half.npz"));
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("bf16") });
  expect(existsSync(here("half.npz"))).toBe(false);
});

test("an export replaces a file only with --force, and then even its own source", async () => {
  const source = saved("m.safetensors", ["a", vector(1)], ["b", vector(2)]);
  const args = ["export", source, "--select", "a", "-o", source];
  expect(await weightroom(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining("--force") });
  expect(await namesIn(source)).toEqual(["a", "b"]);
  await json(...args, "--force");
  expect(await namesIn(source)).toEqual(["a"]);
  expect(readdirSync(here())).toEqual(["m.safetensors"]);
});

test("a checksum that fails midway leaves the old file, and nothing else", async () => {
  cpSync(fixture("tf1-adam/trained_models"), here("source"), { recursive: true });
  const dataPath = here("source/my_nn_model.ckpt.data-00000-of-00001");
  const data = readFileSync(dataPath);
  data[data.length - 4] ^= 1;
  writeFileSync(dataPath, data);
  mkdirSync(here("out"));
  writeFileSync(here("out/m.safetensors"), "old");
  const outcome = await weightroom("export", here("source"), "-o", here("out/m.safetensors"), "--force");
  expect(outcome).toMatchObject({ status: 1, stderr: expect.stringContaining("checksum") });
  expect(readdirSync(here("out"))).toEqual(["m.safetensors"]);
  expect(readFileSync(here("out/m.safetensors"), "utf8")).toBe("old");
});

test("an interrupted export leaves nothing", async () => {
  writeSafetensors(here("sparse.safetensors"), { large: [2 ** 31] });
  mkdirSync(here("out"));
  const child = spawn(COMMAND, ["export", here("sparse.safetensors"), "-o", here("out/m.npz")]);
  const outcome = outcomeOf(child);
  await expect.poll(() => readdirSync(here("out"), { recursive: true }).length, { intervals: [20] }).toBe(2);
  child.kill("SIGINT");
  expect(await outcome).toMatchObject({ status: 130 });
  expect(readdirSync(here("out"))).toEqual([]);
});

test("mistakes in an export's flags exit with 2, and write nothing", async () => {
  const source = saved("m.safetensors", ["a", vector(1)], ["b", vector(2)]);
  for (const [words, ...args] of [
    ["matches no variable", "--select", "z*"],
    ["changes no name", "--rename", "z=y"],
    ['needs an "="', "--rename", "a"],
    ["Invalid regular expression", "--rename-regex", "(=x"],
    ["f32, f16, bf16", "--cast", "i8"],
    ["safetensors, tf-bundle", "--format", "gguf"],
    ["two checkpoints", "--average"],
    ["a file for each variable", "--format", "npy"],
  ]) {
    const outcome = await weightroom("export", source, "-o", here("out"), ...args);
    expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  }
  expect(readdirSync(here())).toEqual(["m.safetensors"]);
});
