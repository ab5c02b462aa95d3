// Offsets past 4 GiB, and exports too large to keep in memory.
import { rmSync } from "node:fs";
import { expect, openBlank, test } from "../support";
import { pickFromDisk, writeSafetensors } from "./on-disk.mjs";

const ROWS = 2 ** 20 + 2;

/** Runs in the page. */
async function scratchFiles(): Promise<number> {
  const root = await navigator.storage.getDirectory();
  let count = 0;
  for await (const _ of (await root.getDirectoryHandle("weightroom-exports", { create: true })).keys()) count++;
  return count;
}

test.afterEach(() => rmSync(test.info().outputPath("large.safetensors"), { force: true }));

test("values past the 4 GiB offset are read, shown and exported", async ({ blank }) => {
  const path = test.info().outputPath("large.safetensors");
  writeSafetensors(path, { huge: [ROWS, 1024], after: [2] }, (name, size, write) =>
    write(size - 8, Float32Array.from(name === "huge" ? [1.5, 2.5] : [3, 4])),
  );
  const result = await (await pickFromDisk(blank, path)).evaluate(async (files, rows) => {
    const checkpoint = await openOne(files);
    const exported = await openOne(await (await checkpoint.rename("", "model.")).export("safetensors"));
    return {
      after: [...(await floats(checkpoint, "after"))],
      mean: (await checkpoint.stats("after")).mean,
      corner: (await checkpoint.grid("huge", { start: [rows - 1, 1021] })).cells,
      exported: [...(await floats(exported, "model.after"))],
      whole: (await failureOf(checkpoint.read("huge"))).code,
    };
  }, ROWS);
  expect(result).toEqual({
    after: [3, 4],
    mean: 3.5,
    corner: [["0.0", "1.5", "2.5"]],
    exported: [3, 4],
    whole: "limit",
  });
});

test("a scan reports progress, holds nothing up, and can be cancelled", async ({ blank }) => {
  const path = test.info().outputPath("large.safetensors");
  writeSafetensors(path, { huge: [8 * ROWS, 1024], small: [2] });
  const result = await (await pickFromDisk(blank, path)).evaluate(async (files) => {
    const [checkpoint, controller] = [await openOne(files), new AbortController()];
    let scan!: Promise<unknown>;
    const total = await new Promise((resolve) => {
      scan = checkpoint.stats("huge", { signal: controller.signal, onProgress: (_, total) => resolve(total) });
    });
    const meanwhile = (await checkpoint.stats("small")).zeros;
    controller.abort();
    return { total, meanwhile, code: (await failureOf(scan)).code, after: (await checkpoint.stats("small")).zeros };
  });
  expect(result).toEqual({ total: 8 * ROWS * 4096, meanwhile: 2, code: "cancelled", after: 2 });
});

test("a large export lives in a scratch file for as long as its page", async ({ blank, site, context }) => {
  const path = test.info().outputPath("large.safetensors");
  writeSafetensors(path, { w: [6000, 4096] }, (_, size, write) => write(size - 4, Float32Array.of(0.5)));
  const files = await pickFromDisk(blank, path);
  const exported = await files.evaluateHandle(async (files) =>
    (await (await openOne(files)).cast("f16")).export("pytorch"),
  );
  expect(await blank.evaluate(scratchFiles)).toBe(1);

  await files.evaluate(async (files) => {
    const controller = new AbortController();
    const task = { signal: controller.signal, onProgress: () => controller.abort() };
    await failureOf((await (await openOne(files)).cast("bf16")).export("safetensors", task));
  });
  await expect.poll(() => blank.evaluate(scratchFiles)).toBe(1);

  const other = await context.newPage();
  const visit = async () => {
    await openBlank(other, site);
    await other.evaluate(() => openCase("checkpoints/npy-plain"));
  };
  await visit();
  const stats = await exported.evaluate(async (files) => (await openOne(files)).stats("w"));
  expect(stats).toMatchObject({ max: 0.5, zeros: 6000 * 4096 - 1, checksum: "ok" });

  await blank.close();
  await expect.poll(() => visit().then(() => other.evaluate(scratchFiles))).toBe(0);
});
