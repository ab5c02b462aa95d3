import type { Page } from "@playwright/test";
import { expect } from "../support";
import { COMMIT, type Fault, type Hub, test, zeros } from "../support/hub";
import { safetensorsFile, vector } from "../support/made-files";

interface Expected {
  variables: { name: string; sha256: string }[];
}

/** Large enough that opening it does not fetch its middle. */
const counting = (first: number) => ({
  bytes: safetensorsFile("", [
    ["before", { shape: [50_000], values: new Float32Array(50_000) }],
    ["middle", vector(first, first + 1)],
    ["after", { shape: [50_000], values: new Float32Array(50_000) }],
  ]).buffer,
});

const openLink = (page: Page, hub: Hub, url: string) =>
  page.evaluateHandle(([url, hub]) => wr.open([new URL(url)], { hub }), [url, hub.origin]);

const problemsOf = async (page: Page, hub: Hub, url: string) =>
  (await openLink(page, hub, url)).evaluate(({ problems }) => problems);

async function openCounting(page: Page, hub: Hub) {
  hub.files.set("a/b/m.safetensors", counting(1));
  const opened = await openLink(page, hub, hub.urlOf("a/b", "m.safetensors"));
  return {
    middle: () => opened.evaluate(async ({ checkpoints }) => [...(await floats(checkpoints[0], "middle"))]),
    failure: () => opened.evaluate(({ checkpoints }) => failureOf(checkpoints[0].read("middle"))),
    verify: () => opened.evaluate(({ checkpoints }) => checkpoints[0].verify()),
  };
}

function failing(times: number, fail: (...given: Parameters<Fault>) => void): Fault {
  let left = times;
  return (request, response) => {
    if (left-- <= 0) return false;
    fail(request, response);
    return true;
  };
}

const dropping = (times: number) =>
  failing(times, (_, response) => {
    response.writeHead(206, { "Content-Length": 4096 }).write("cut", () => response.destroy());
  });

for (const [fixture, file] of [
  ["safetensors-sharded", "model.safetensors.index.json"],
  ["safetensors-sharded", "model-00002-of-00003.safetensors"],
  ["onnx-external-data", "model.onnx"],
  ["tf2-keras3-adam", "ckpt-1.index"],
  ["tf2-keras3-adam", "ckpt-1.data-00000-of-00001"],
  ["tfjs-layers", "model.json"],
  ["pytorch-training", "checkpoint.pth"],
]) {
  test(`${file} of ${fixture} leads to its other files, and exports as it does from the disk`, async ({
    blank,
    hub,
  }) => {
    hub.addFixture("a/b", fixture);
    const opened = await openLink(blank, hub, hub.urlOf("a/b", file));
    const { problems, linked, local } = await opened.evaluate(async ({ checkpoints, problems }, fixture) => {
      const hashOf = async (checkpoint: (typeof checkpoints)[0]) =>
        sha256(await (await checkpoint.export("safetensors"))[0].arrayBuffer());
      const local = await hashOf(await openCase(`checkpoints/${fixture}`));
      return { problems, linked: await hashOf(checkpoints[0]), local };
    }, fixture);
    expect(problems).toEqual([]);
    expect(linked).toBe(local);
    expect(hub.requests.filter((request) => !request.startsWith("GET "))).toEqual([]);
  });
}

test("a model's page opens its safetensors at one commit, and names its other weights", async ({ blank, hub }) => {
  hub.addFixture("a/b", "safetensors-sharded");
  for (const name of ["pytorch_model.bin", "onnx/model.onnx", "training_args.bin", "README.md"]) {
    hub.files.set(`a/b/${name}`, { bytes: Buffer.from("not to be fetched") });
  }
  hub.files.set("a/b/config.json", { bytes: Buffer.from('{"model_type": "llama"}') });
  const opened = await openLink(blank, hub, `${hub.origin}/a/b`);
  const found = await opened.evaluate(async ({ checkpoints: [checkpoint], alternatives }) => {
    const { variables } = await expectedOf<Expected>("checkpoints/safetensors-sharded");
    const hashes = await Promise.all(variables.map(async ({ name }) => sha256(await checkpoint.read(name))));
    const { describedBy } = checkpoint;
    return { hashes, expected: variables.map((it) => it.sha256), describedBy, others: alternatives.map(String) };
  });
  expect(found.hashes).toEqual(found.expected);
  expect(found.describedBy).toEqual(["config"]);
  expect(found.others).toEqual(
    ["pytorch_model.bin", "onnx/model.onnx"].map((name) => `${hub.origin}/a/b/resolve/${COMMIT}/${name}`),
  );
  expect(hub.requests.filter((request) => /\.(bin|onnx|md)$|\/resolve\/main\//.test(request))).toEqual([]);
});

test("listing a model of GPT-2's size costs under 1 MB, and a variable costs its own bytes", async ({ blank, hub }) => {
  const blocks = Array.from({ length: 158 }, (_, at) => [`h.${at}.attn.weight`, [768, 768]]);
  hub.files.set("a/b/model.safetensors", zeros({ "wte.weight": [50257, 768], ...Object.fromEntries(blocks) }));
  const opened = await openLink(blank, hub, `${hub.origin}/a/b`);
  expect(await opened.evaluate(async ({ checkpoints }) => (await checkpoints[0].list()).total.count)).toBe(159);
  const listing = hub.bytesSent;
  expect(listing).toBeLessThan(100_000);
  expect(await opened.evaluate(({ checkpoints }) => checkpoints[0].stats("h.7.attn.weight"))).toMatchObject({ max: 0 });
  expect(hub.bytesSent - listing).toBeLessThan(768 * 768 * 4 + 100_000);
});

test("a large link is exported by reading it, merged with a file from the disk", async ({ blank, hub }) => {
  hub.files.set("a/b/m.safetensors", zeros({ large: [17 << 20] }));
  const opened = await openLink(blank, hub, hub.urlOf("a/b", "m.safetensors"));
  const stats = await opened.evaluate(async ({ checkpoints }) => {
    const merged = await wr.merge([checkpoints[0], await openCase("checkpoints/npy-plain")]);
    return (await openOne(await merged.export("safetensors"))).stats("large");
  });
  expect(stats).toMatchObject({ count: 17 << 20, zeros: 17 << 20 });
});

test("what is not there, or is not for everyone, says so", async ({ blank, hub }) => {
  hub.addFixture("a/b", "safetensors-sharded");
  hub.files.delete("a/b/model-00003-of-00003.safetensors");
  hub.files.set("a/text/README.md", { bytes: Buffer.from("No weights.") });
  for (const [url, code, words] of [
    [hub.urlOf("a/b", "other.pt"), "link-not-found", "other.pt"],
    [`${hub.origin}/a/private`, "link-denied", "private, gated or misspelt"],
    [`${hub.origin}/a/b`, "missing-file", "model-00003-of-00003.safetensors"],
    [`${hub.origin}/a/text`, "not-a-checkpoint", "a/text"],
    [hub.storageOrigin.replace("//", "//me:secret@"), "invalid-argument", "password"],
    ["data:,text", "invalid-argument", "https://"],
  ]) {
    expect(await problemsOf(blank, hub, url)).toMatchObject([{ code, message: expect.stringContaining(words) }]);
  }
});

test("a file cannot send the reader out of its folder", async ({ blank, hub }) => {
  const weight_map = { a: "../../../c/resolve/main/m.safetensors", b: `${hub.storageOrigin}/a/c/m.safetensors` };
  hub.files.set("a/b/model.safetensors.index.json", { bytes: Buffer.from(JSON.stringify({ weight_map })) });
  hub.files.set("a/c/m.safetensors", counting(1));
  expect(await problemsOf(blank, hub, `${hub.origin}/a/b`)).toMatchObject([{ code: "missing-file" }]);
  expect(hub.requests.filter((request) => request.includes("m.safetensors"))).toEqual([]);
});

test("without ranges, a small file is taken whole and a large one is refused", async ({ blank, hub }) => {
  hub.hasRanges = false;
  expect(await (await openCounting(blank, hub)).middle()).toEqual([1, 2]);
  hub.files.set("a/b/large.safetensors", zeros({ large: [5 << 20] }));
  expect(await problemsOf(blank, hub, hub.urlOf("a/b", "large.safetensors"))).toMatchObject([{ code: "no-ranges" }]);
});

test("without CORS, the message names it", async ({ blank, hub }) => {
  hub.hasCors = false;
  hub.files.set("a/b/m.safetensors", counting(1));
  expect(await problemsOf(blank, hub, hub.urlOf("a/b", "m.safetensors"))).toMatchObject([
    { code: "link-unreachable", message: expect.stringContaining("CORS") },
  ]);
});

test("a server that hides its headers from other sites still reads", async ({ blank, hub }) => {
  hub.exposedHeaders = "";
  const { middle, failure } = await openCounting(blank, hub);
  expect(await middle()).toEqual([1, 2]);
  hub.files.get("a/b/m.safetensors")?.bytes.fill(1, 400_000);
  expect(await failure()).toMatchObject({ code: "file-changed" });
});

test("a short rate limit is waited out, and a long one says how long it is", async ({ blank, hub }) => {
  const limited = (times: number, seconds: number) =>
    failing(times, (_, response) => response.writeHead(429, { RateLimit: `"resolvers";r=0;t=${seconds}` }).end());
  hub.fault = limited(1, 1);
  const { middle, failure } = await openCounting(blank, hub);
  hub.fault = limited(1, 55);
  expect(await failure()).toMatchObject({ code: "rate-limited", message: expect.stringContaining("55 seconds") });
  hub.fault = limited(1, 1);
  expect(await middle()).toEqual([1, 2]);
});

test("a dropped connection is tried again, and is never taken for damage", async ({ blank, hub }) => {
  hub.fault = dropping(1);
  const { middle, verify } = await openCounting(blank, hub);
  hub.fault = dropping(Number.POSITIVE_INFINITY);
  expect(await verify()).toMatchObject([{ code: "download-failed", message: expect.stringContaining("dropping") }]);
  hub.fault = dropping(2);
  expect(await middle()).toEqual([1, 2]);
});

test("a file that changes is refused until it is opened again, even where it was read before", async ({
  blank,
  hub,
}) => {
  const { middle, failure } = await openCounting(blank, hub);
  expect(await middle()).toEqual([1, 2]);
  hub.files.set("a/b/m.safetensors", counting(7));
  expect(await failure()).toMatchObject({ code: "file-changed" });
  const again = await openLink(blank, hub, hub.urlOf("a/b", "m.safetensors"));
  expect(await again.evaluate(async ({ checkpoints }) => [...(await floats(checkpoints[0], "middle"))])).toEqual([
    7, 8,
  ]);
});

test("of files that change while a folder opens, only the logs go unmentioned", async ({ blank, hub }) => {
  const names = ["m.safetensors", "train.log"];
  for (const name of names) hub.files.set(`a/b/${name}`, counting(1));
  const links = names.map((path) => ({ url: hub.urlOf("a/b", path), path, size: 100 }));
  const problems = await blank.evaluate(async (links) => (await wr.open(links)).problems, links);
  expect(problems).toMatchObject([{ file: "m.safetensors", code: "file-changed" }]);
});

test("a read from a server that never answers can be cancelled", async ({ blank, hub }) => {
  hub.files.set("a/b/m.safetensors", counting(1));
  const opened = await openLink(blank, hub, hub.urlOf("a/b", "m.safetensors"));
  hub.fault = () => true;
  const failure = await opened.evaluate(({ checkpoints }) =>
    failureOf(checkpoints[0].read("middle", { signal: AbortSignal.timeout(300) })),
  );
  expect(failure.code).toBe("cancelled");
  hub.fault = undefined;
  expect(await opened.evaluate(async ({ checkpoints }) => [...(await floats(checkpoints[0], "middle"))])).toEqual([
    1, 2,
  ]);
});
