// What only a browser shows of bad input: files that change, second drops, 32-bit arithmetic and wrong arguments.
import { rmSync, utimesSync } from "node:fs";
import { expect, test } from "../support";
import { pickFromDisk, writeSafetensors } from "./on-disk.mjs";

const ACCIDENTS = {
  deleted: (path: string) => rmSync(path),
  overwritten(path: string) {
    writeSafetensors(path, { w: [2] }, (_, __, write) => write(0, Float32Array.of(1, 2)));
    utimesSync(path, 1e9, 1e9);
  },
};

for (const [accident, happen] of Object.entries(ACCIDENTS)) {
  test(`a file that is ${accident} after it was picked says so`, async ({ blank }) => {
    const path = test.info().outputPath("model.safetensors");
    writeSafetensors(path, { w: [2] });
    const files = await pickFromDisk(blank, path);
    const checkpoint = await files.evaluateHandle((files) => openOne(files));
    happen(path);
    const failures = await checkpoint.evaluate(async (it) => [
      await failureOf(it.read("w")),
      await failureOf(it.stats("w")),
      await failureOf(it.export("safetensors")),
      ...(await it.verify()),
      ...(await wr.open([...it.files, ...(await caseFiles("checkpoints/npy-plain"))])).problems,
    ]);
    const failure = { code: "file-changed", message: expect.stringMatching(/model\.safetensors.*Open it again/) };
    expect(failures).toEqual(Array(5).fill(expect.objectContaining(failure)));
  });
}

test("a second drop completes the first", async ({ blank }) => {
  const result = await blank.evaluate(async () => {
    const [data, index] = await caseFiles("checkpoints/tf-every-dtype");
    const first = await wr.open([index]);
    const second = await wr.open([...first.waiting, data]);
    return [first.problems.map(({ code }) => code), second.problems, second.checkpoints[0].files.length];
  });
  expect(result).toEqual([["missing-file"], [], 2]);
});

test("the right half of a TensorFlow pair takes the place of the wrong one", async ({ blank }) => {
  const result = await blank.evaluate(async () => {
    const [data, index] = await caseFiles("checkpoints/tf-every-dtype");
    const other = (await caseFiles("checkpoints/tf1-softmax-mnist")).find(({ name }) => name.includes(".data-"));
    const first = await wr.open([new File([index], "m.index"), new File([other as File], "m.data-00000-of-00001")]);
    const second = await wr.open([...first.waiting, new File([data], "m.data-00000-of-00001")]);
    const codes = first.problems.map(({ code }) => code);
    return [codes, first.checkpoints.length, second.problems, second.waiting, second.checkpoints.length];
  });
  expect(result).toEqual([["wrong-pair"], 0, [], [], 1]);
});

test("changed bytes never stop the module", async ({ blank }) => {
  const cases = ["gguf-quantised", "keras3-weights-h5", "keras2-weights-h5", "npz-compressed", "onnx-initializers"];
  cases.push("pytorch-legacy-views", "pytorch-views", "safetensors-every-dtype", "tf1-v1-partitioned");
  const further = ["burn-bpk", "burn-mpk-lists", "flax-train-state", "joblib-plain", "pickle-protocol-2"];
  further.push("pytorch-tar", "tf-frozen-graph", "tflite-int8", "tflite-sparse");
  const folders = [...cases.map((name) => `checkpoints/${name}`), ...further.map((name) => `formats/${name}`)];
  const crashes = await blank.evaluate(async (cases) => {
    let state = 1;
    const below = (limit: number) => {
      state = (state * 48271) % 2147483647;
      return state % limit;
    };
    const crashes: string[] = [];
    for (const name of cases) {
      const file = (await caseFiles(name)).at(-1) as File;
      for (let round = 0; round < 40; round++) {
        const bytes = new Uint8Array(await file.arrayBuffer());
        const at = below(bytes.length);
        bytes.fill([255, 128, 1, below(256)][round % 4], at, at + 1 + below(4));
        const { checkpoints, problems } = await wr.open([new File([bytes], file.name)]);
        const modest = checkpoints.filter(({ summary }) => summary.total.bytes < 1e7);
        for (const checkpoint of modest) problems.push(...(await checkpoint.verify()));
        crashes.push(...problems.filter(({ code }) => code === "internal").map(({ message }) => `${name}: ${message}`));
      }
    }
    return crashes;
  }, folders);
  expect(crashes).toEqual([]);
});

test("a wrong argument rejects with a code", async ({ blank }) => {
  const codes = await blank.evaluate(async () => {
    const checkpoint = await openCase("checkpoints/tf1-adam");
    const attempts = {
      "unknown-variable": [checkpoint.read("nothing"), checkpoint.select(["nothing"])],
      "name-collision": [checkpoint.rename(/.*/, "same"), wr.merge([checkpoint, checkpoint])],
      "bad-pattern": [checkpoint.list({ filter: "(", syntax: "regex" })],
      "nothing-selected": [checkpoint.select([]).then((none) => none.export("npz"))],
      "invalid-argument": [
        wr.open("model.pt" as never),
        wr.merge([{} as never]),
        wr.merge([checkpoint], { onCollision: "both" as never }),
        checkpoint.select("weights/W1" as never),
        checkpoint.rename("weights/", undefined as never),
        checkpoint.cast("i8" as never),
        checkpoint.export("caffe" as never),
        checkpoint.grid("weights/W1", { start: [-1, 0] }),
        checkpoint.list({ filter: 3 as never }),
      ],
    };
    const pairs = Object.entries(attempts).flatMap(([wanted, all]) =>
      all.map(async (attempt) => [(await failureOf(attempt)).code, wanted]),
    );
    return Promise.all(pairs);
  });
  expect(codes.map(([found]) => found)).toEqual(codes.map(([, wanted]) => wanted));
});

test("a viewer that could not be downloaded is fetched again by the next call", async ({ blank }) => {
  await blank.route("**/viewer_bg*.wasm", (route) => route.abort(), { times: 1 });
  const result = await blank.evaluate(async () => {
    const files = await caseFiles("checkpoints/npy-plain");
    return [(await failureOf(wr.open(files))).code, (await openOne(files)).format];
  });
  expect(result).toEqual(["download-failed", "npy"]);
});
