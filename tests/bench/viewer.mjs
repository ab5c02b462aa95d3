// Time and memory of opening, scanning and exporting large files. Usage: node tests/bench/viewer.mjs [PART...]
// It needs 12 GB in the temporary folder, and Linux for the memory figures.
import { closeSync, fsyncSync, mkdtempSync, openSync, rmSync, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { pickFromDisk, writeSafetensors } from "../browser/checkpoint/on-disk.mjs";
import { launchOptions } from "../browser/support/chromium.mjs";
import { openBlank, serveSite } from "../browser/support/site.mjs";
import { resident } from "./resident.mjs";

const MIB = 2 ** 20;
const ROUNDS = 3;
const folder = mkdtempSync(join(tmpdir(), "weightroom-bench-"));
const site = await serveSite();
const rows = [];

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const numbered = (count, shape) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`layers.${at >> 2}.w${at & 3}`, shape]));

function report(what, value, unit, { under, over } = {}) {
  const target = under ? `under ${under}` : over ? `at least ${over}` : "";
  const met = target && (under ? value < under : value >= over);
  rows.push({ what, value: Number(value.toPrecision(3)), unit, target, met });
}

/** Filled with bell-shaped values, as weights are, and flushed so that writing it does not slow what follows. */
function makeFile(shapes) {
  const path = join(folder, "source.safetensors");
  const block = Float32Array.from({ length: MIB }, () => (Math.random() + Math.random() + Math.random() - 1.5) / 10);
  writeSafetensors(path, shapes, (_, size, write) => {
    for (let offset = 0; offset < size; offset += block.byteLength)
      write(offset, block.subarray(0, (size - offset) / 4));
  });
  const file = openSync(path, "r+");
  fsyncSync(file);
  closeSync(file);
  return path;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs `work` in a new browser that has the file picked and has not loaded the viewer yet. */
async function measure(path, work) {
  // A private window would keep an export's scratch file in memory.
  const profile = join(folder, "profile");
  const options = { ...launchOptions({ webgpu: false }), downloadsPath: join(folder, "downloads") };
  const context = await chromium.launchPersistentContext(profile, options);
  let sampler;
  try {
    const [page] = context.pages();
    await openBlank(page, site);
    const files = await pickFromDisk(page, path);
    await page.waitForTimeout(2000);
    const { processInfo } = await (await context.browser().newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
    const before = resident(processInfo);
    let peak = before;
    const sample = () => {
      peak = Math.max(peak, resident(processInfo));
    };
    sampler = setInterval(sample, 50);
    const ms = await timed(() => work(files, page));
    sample();
    return { ms, megabytes: (peak - before) / 1e6 };
  } finally {
    clearInterval(sampler);
    await context.close();
    rmSync(profile, { recursive: true, force: true });
  }
}

/** The machine's speed drifts, so the sides take turns. */
async function inTurns(...sides) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([]);
    for (const side of sides) rounds[round].push(await side());
  }
  return sides.map((_, side) => ({
    ms: median(rounds.map((results) => results[side].ms)),
    ratio: median(rounds.map((results) => results[side].ms / results[0].ms)),
    megabytes: Math.max(...rounds.map((results) => results[side].megabytes)),
  }));
}

const inPage = (path, work, argument) => () => measure(path, (files) => files.evaluate(work, argument));
const list = async (files) => void (await (await openOne(files)).list());
const readAll = async ([file], size) => {
  for (let at = 0; at < size; at += 2 ** 24) (await file.slice(at, at + 2 ** 24).arrayBuffer()).transfer(0);
};

async function scanning() {
  const size = 4352 * MIB;
  const path = makeFile({ huge: [size / 4 / 4096, 4096], ...numbered(224, [1024, 512]) });
  const [listed] = await inTurns(inPage(path, list));
  report("List a 5 GB file, loading the viewer first", listed.ms, "ms", { under: 300 });
  report("  added memory", listed.megabytes, "MB", { under: 100 });

  const scan = async (files) => void (await (await openOne(files)).stats("huge"));
  const [read, stats] = await inTurns(inPage(path, readAll, size), inPage(path, scan));
  report("Read 4.25 GiB in the browser, and do nothing with it", size / 1000 / read.ms, "MB/s");
  report("Statistics of a 4.25 GiB tensor", size / 1000 / stats.ms, "MB/s");
  report("  share of the reading rate", 1 / stats.ratio, "", { over: 0.5 });
  report("  added memory", stats.megabytes, "MB", { under: 200 });
}

async function variables() {
  const listing = (count) => async () => {
    let ms;
    await measure(makeFile(numbered(count, [2])), async (files) => {
      await files.evaluate(() => openCase("checkpoints/npy-plain"));
      ms = await timed(() => files.evaluate(list));
    });
    return { ms };
  };
  const [few, many] = await inTurns(listing(10_000), listing(100_000));
  report("List 10,000 variables", few.ms, "ms");
  report("List 100,000 variables", many.ms, "ms");
  report("  against 10,000", many.ratio, "times", { under: 13 });
}

async function exporting() {
  const path = makeFile(numbered(48, [4096, 4096]));
  const copy = async () => {
    const ms = await timed(() => copyFile(path, `${path}.copy`));
    rmSync(`${path}.copy`);
    return { ms };
  };
  const download = (format, dtype) => () =>
    measure(path, async (files, page) => {
      const started = page.waitForEvent("download", { timeout: 0 });
      const size = await files.evaluate(
        async (files, [format, dtype]) => {
          const source = await openOne(files);
          const [file] = await (dtype ? await source.cast(dtype) : source).export(format);
          Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name }).click();
          return file.size;
        },
        [format, dtype],
      );
      if (statSync(await (await started).path()).size !== size) throw new Error("The download is not whole.");
    });
  const exports = [["safetensors"], ["safetensors", "f16"], ["tf-bundle"], ["pytorch"]];
  const [copied, ...results] = await inTurns(copy, ...exports.map(([format, dtype]) => download(format, dtype)));
  report("Copy 3 GiB outside the browser", copied.ms / 1000, "s");
  for (const [at, [format, dtype]] of exports.entries()) {
    report(
      `Export and download 3 GiB as ${format}, ${dtype ? `cast to ${dtype}` : "unchanged"}`,
      results[at].ms / 1000,
      "s",
    );
    if (at === 0) report("  against copying", results[at].ratio, "times", { under: 3 });
    report("  added memory", results[at].megabytes, "MB", { under: 200 });
  }
}

async function health() {
  const size = 1024 * MIB;
  const path = makeFile(numbered(16, [4096, 4096]));
  const examine = async (files) => void (await (await openOne(files)).health());
  const [read, examined] = await inTurns(inPage(path, readAll, size), inPage(path, examine));
  report("Read 1 GiB in the browser, and do nothing with it", size / 1000 / read.ms, "MB/s");
  report("Health of 1 GiB of matrices", size / 1000 / examined.ms, "MB/s");
  report("  share of the reading rate", 1 / examined.ratio, "", { over: 0.5 });

  // Each File is read for itself, although all three are the same one on disk.
  const average = async ([file]) => {
    const parts = await Promise.all(["a", "b", "c"].map((name) => openOne([new File([file], `${name}.safetensors`)])));
    await (await wr.average(parts)).export("safetensors");
  };
  const averaged = await inPage(path, average)();
  report("Export the average of three 1 GiB files", averaged.ms / 1000, "s");
  report("  added memory", averaged.megabytes, "MB", { under: 200 });
}

const PARTS = { scanning, variables, exporting, health };
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
    if (!Object.hasOwn(PARTS, name)) throw new Error(`The parts are ${Object.keys(PARTS).join(", ")}.`);
    await PARTS[name]();
    console.table(rows.splice(0));
  }
} finally {
  await site.close();
  rmSync(folder, { recursive: true, force: true });
}
