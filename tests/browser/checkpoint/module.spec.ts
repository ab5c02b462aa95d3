// Each kind of call crosses to a worker and back. The Rust tests cover what the calls compute.
import { expect, test } from "../support";

test("views arrive as plain data", async ({ blank }) => {
  const views = await blank.evaluate(async () => {
    const checkpoint = await openCase("checkpoints/pytorch-training");
    const name = "model.features.0.weight";
    const { values, ...heatmap } = await checkpoint.heatmap("model.head.weight");
    return {
      rows: (await checkpoint.list({ filter: "HEAD\\.w", syntax: "regex" })).rows.map(({ text }) => text),
      slots: (await checkpoint.describe(name)).slots.length,
      heatmap,
      drawn: [[...values], [...(await checkpoint.tiles(name)).values]],
      stored: [[...(await floats(checkpoint, "model.head.weight"))], [...(await floats(checkpoint, name))]],
    };
  });
  expect(views).toMatchObject({ rows: ["model.head.weight"], slots: 3, drawn: views.stored });
  expect(views.heatmap).toMatchObject({ height: 4, width: 5, rowStep: 1, min: Math.min(...views.stored[0]) });
});

test("edits chain, leave their source alone, and survive every export", async ({ blank }) => {
  const result = await blank.evaluate(async () => {
    const [source, other] = [await openCase("checkpoints/tf1-adam"), await openCase("checkpoints/gguf-quantised")];
    const renamed = await (await source.strip()).rename(/^weights\/W(\d)/, "layer$1");
    const merged = await (await wr.merge([renamed, other])).cast("f16");
    const statuses = new Set<string>();
    for (const format of ["safetensors", "tf-bundle", "pytorch", "npz"] as const) {
      for (const { status } of await wr.compare(merged, await openOne(await merged.export(format))))
        statuses.add(status);
    }
    const layer = merged.variables.find(({ name }) => name === "layer2");
    return { statuses: [...statuses], layer, counts: [source.variables.length, merged.variables.length] };
  });
  expect(result).toMatchObject({ statuses: ["same"], layer: { dtype: "f16", shape: [3, 4] }, counts: [20, 12] });
});

test("previews answer a bad rule and a collision without rejecting", async ({ blank }) => {
  const previews = await blank.evaluate(async () => {
    const parts = [await openCase("checkpoints/tf1-collide-a"), await openCase("checkpoints/tf1-collide-b")];
    return {
      rename: await parts[0].previewRename({ syntax: "regex", from: "[", to: "" }),
      merge: await wr.previewMerge(parts, { keep: { same: 1, Variable: "both" }, scopes: [undefined, ""] }),
    };
  });
  expect(previews).toMatchObject({ rename: { error: expect.any(String) }, merge: { collisions: 3, unresolved: 1 } });
});

test("many calls at once, on more checkpoints than a worker holds, each get their own answer", async ({ blank }) => {
  const { together, alone } = await blank.evaluate(async () => {
    const cases = ["tf1-adam", "pytorch-views", "npz-compressed", "keras3-archive", "tfjs-layers", "gguf-quantised"];
    const checkpoints = await Promise.all(cases.map((name) => openCase(`checkpoints/${name}`)));
    const reads = [0, 1, 2, 3, 4, 5].flatMap((at) =>
      checkpoints.map((it) => () => it.read(it.variables[at].name).then(sha256)),
    );
    const alone: string[] = [];
    for (const read of reads) alone.push(await read());
    return { alone, together: await Promise.all(reads.map((read) => read())) };
  });
  expect(together).toEqual(alone);
});
