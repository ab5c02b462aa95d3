import type { Page } from "@playwright/test";
import { expect, openBlank, test } from "../support";
import { damage, upgradeTo } from "./raw-database";

const save = (page: Page, name: string, fixture = "tf1-adam") =>
  page.evaluate(async ({ name, fixture }) => wr.library.save(name, await openCase(`checkpoints/${fixture}`)), {
    name,
    fixture,
  });
const names = (page: Page) => page.evaluate(async () => (await wr.library.list()).map(({ name }) => name));

test("any checkpoint comes back after a reload with the same variables, roles and bits", async ({ blank, site }) => {
  const fixtures = ["tf1-adam", "tf2-keras3-adam", "pytorch-training", "gguf-quantised", "tf-every-dtype"];
  const ids: string[] = [];
  for (const fixture of fixtures) ids.push(await save(blank, "same name", fixture));
  await openBlank(blank, site);
  expect(await blank.evaluate(async () => (await wr.library.list()).map(({ id }) => id))).toEqual(ids.toReversed());
  for (const [index, fixture] of fixtures.entries()) {
    const [original, loaded] = await blank.evaluate(
      async ({ fixture, id }) => {
        const both = [await openCase(`checkpoints/${fixture}`), await wr.library.load(id)];
        const described = both.map((checkpoint) =>
          checkpoint.variables.map(async ({ name, dtype, shape, role, owner }) => {
            const parts = dtype === "string" ? await checkpoint.readStrings(name) : [await checkpoint.read(name)];
            return { name, dtype, shape, role, owner, hashes: await Promise.all(parts.map(sha256)) };
          }),
        );
        return Promise.all(described.map((variables) => Promise.all(variables)));
      },
      { fixture, id: ids[index] as string },
    );
    expect(loaded, fixture).toEqual(original);
  }
});

test("a removal can be undone until it is erased", async ({ blank }) => {
  const id = await save(blank, "one");
  await blank.evaluate((id) => wr.library.remove(id), id);
  expect(await names(blank)).toEqual([]);
  expect(await blank.evaluate((id) => failureOf(wr.library.load(id)), id)).toMatchObject({ code: "not-found" });
  await blank.evaluate((id) => wr.library.undoRemove(id), id);
  expect(await blank.evaluate(async (id) => (await wr.library.load(id)).variables.length, id)).toBe(20);
  const held = await blank.evaluateHandle((id) => wr.library.load(id), id);
  await blank.evaluate((id) => wr.library.remove(id).then(() => wr.library.eraseRemoved()), id);
  expect(await held.evaluate((checkpoint) => checkpoint.verify()), "what is open stays readable").toEqual([]);
  expect(await blank.evaluate((id) => failureOf(wr.library.undoRemove(id)), id)).toMatchObject({ code: "not-found" });
  expect(await blank.evaluate(async () => (await wr.library.usage()).bytes)).toBe(0);
});

test("a clock that is set back does not reorder saves", async ({ blank }) => {
  await save(blank, "first");
  await blank.clock.setFixedTime(new Date("2001-01-01"));
  await save(blank, "second");
  expect(await names(blank)).toEqual(["second", "first"]);
});

test("a damaged entry is refused, left out of a backup, and mended by an earlier one", async ({ blank }) => {
  const id = await save(blank, "precious");
  await save(blank, "other");
  const earlier = await blank.evaluateHandle(async () => (await wr.library.backup()).zip);
  await damage(blank, id);
  const failure = await blank.evaluate((id) => failureOf(wr.library.load(id)), id);
  expect(failure).toEqual({ code: "checksum", message: expect.stringContaining('"precious" is damaged') });
  expect(await blank.evaluate(async () => (await wr.library.backup()).problems)).toEqual([
    expect.stringContaining("precious"),
  ]);
  expect(await earlier.evaluate((zip) => wr.library.restoreBackup(zip))).toEqual({
    added: 1,
    skipped: 1,
    problems: [],
  });
  expect(await names(blank)).toEqual(["other", "precious"]);
  expect(await blank.evaluate(async (id) => (await wr.library.load(id)).verify(), id)).toEqual([]);
});

test("a cut, damaged, foreign or newer backup says so", async ({ blank }) => {
  await save(blank, "first");
  await save(blank, "second");
  const outcomes = await blank.evaluate(async () => {
    const { zip } = await wr.library.backup();
    for (const { id } of await wr.library.list()) await wr.library.remove(id);
    const bytes = new Uint8Array(await zip.arrayBuffer());
    const changedAt = (at: number) => new Blob([bytes.with(at, (bytes[at] ?? 0) + 1)]);
    const version = new TextDecoder("latin1").decode(bytes).indexOf('"version": 1') + '"version": '.length;
    const refusal = async (file: Blob) => (await failureOf(wr.library.restoreBackup(file))).code;
    return [
      await refusal(zip.slice(0, zip.size - 300)),
      await refusal((await caseFiles("checkpoints/npz-stored"))[0] as File),
      await refusal(changedAt(version)),
      await wr.library.restoreBackup(changedAt(500)),
    ];
  });
  const partly = { added: 1, skipped: 0, problems: ['"first" is damaged in the backup.'] };
  expect(outcomes).toEqual(["invalid-backup", "invalid-backup", "newer-version", partly]);
});

test("two tabs that write at once lose nothing", async ({ blank, context, site }) => {
  const other = await context.newPage();
  await openBlank(other, site);
  const saveMany = (page: Page, tab: string) =>
    page.evaluate(async (tab) => {
      const checkpoint = await openCase("checkpoints/tf1-adam");
      const saving = Array.from({ length: 15 }, async (_, index) =>
        wr.library.rename(await wr.library.save("new", checkpoint), `${tab}${index}`),
      );
      await Promise.all(saving);
    }, tab);
  await Promise.all([saveMany(blank, "a"), saveMany(other, "b")]);
  expect(new Set(await names(blank)).size).toBe(30);
  expect(await names(other)).toEqual(await names(blank));
});

test("a later release's upgrade is not held up, and this one then says why it cannot read", async ({
  blank,
  context,
  site,
}) => {
  await save(blank, "one");
  const newer = await context.newPage();
  await openBlank(newer, site);
  await upgradeTo(newer, 1000);
  const failure = await blank.evaluate(() => failureOf(wr.library.list()));
  expect(failure).toEqual({ code: "newer-version", message: expect.stringContaining("Reload") });
});

test("a run keeps its last saves and its best, and never loses a named one", async ({ blank }) => {
  const entries = await blank.evaluate(async () => {
    const run = { id: "run", name: "run" };
    const trainer = await wr.createTrainer({
      model: "softmax",
      backend: "cpu",
      devEvery: 10,
      autosave: { run, keep: 2 },
    });
    await trainer.train({ steps: 10 });
    const automatic = (await wr.library.list()).find(({ kind }) => kind === "auto");
    await wr.library.rename(automatic?.id ?? "", "renamed");
    await wr.library.save("by hand", await trainer.checkpoint(), { run: { ...run, step: 10 } });
    for (let round = 0; round < 4; round++) await trainer.train({ steps: 10 });
    await trainer.dispose();
    return (await wr.library.list()).map(({ name, kind, run }) => ({ name, kind, step: run?.step }));
  });
  const ofKind = (kind: string) => entries.filter((entry) => entry.kind === kind);
  expect(ofKind("named").map(({ name }) => name)).toEqual(["by hand", "renamed"]);
  expect(ofKind("auto").map(({ step }) => step)).toEqual([50, 40]);
  expect(ofKind("best").map(({ step }) => step)).toEqual([50]);
});
