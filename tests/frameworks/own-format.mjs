// What run.mjs runs in the page to check one rule: an unedited export to the source's own format loads wherever the
// source did and behaves the same, or its plan has a warning. The snippets of edited exports must run too.

/** `folder` is a URL, and `source` the same folder on disk. */
export async function exportToOwnFormat({ folder, source, files, suffix = "" }) {
  const ownFormats = { "tf-v1": "tf-bundle", hdf5: "keras" };
  const written = ["safetensors", "tf-bundle", "pytorch", "keras", "tfjs", "onnx", "npz", "npy"];
  const checkpoint = await openOne(await Promise.all(files.map((path) => fixtureFile(folder, path))));
  const own = ownFormats[checkpoint.format] ?? checkpoint.format;
  const format = written.includes(own) ? own : "safetensors";
  const about = { source, files: checkpoint.files.map(({ name }) => name) };
  if (format === own) await saveExport(`own${folder}${suffix}/${format}`, checkpoint, format, { about, nested: true });

  const weight = checkpoint.variables.find(({ role }) => role === "weight");
  if (!weight) return;
  const edits = {
    stripped: await checkpoint.strip(),
    one: await checkpoint.select([weight.name]),
    scoped: await checkpoint.rename("", "run/"),
    bf16: await checkpoint.cast("bf16", { keepOptimizerState: true }),
  };
  if (checkpoint.summary.stateDicts.length > 0) edits.bare = await checkpoint.bareStateDict();
  for (const [edit, edited] of Object.entries(edits)) {
    // The dialog shows no snippet for what it refuses.
    const { blockers } = await edited.planExport(format, { nested: true });
    if (blockers.length === 0)
      await saveExport(`edited${folder}${suffix}/${edit}/${format}`, edited, format, { about, nested: true });
  }
}

/** Exports that go into a real model. */
export async function exportForModels() {
  const fixture = (name) => openCase(`exporting/${name}`);
  const runs = [await fixture("pytorch-run-a"), await fixture("pytorch-run-b")];
  const checkpoints = {
    whole: await fixture("pytorch-versions-and-ties"),
    "bare-run": await runs[0].bareStateDict(),
    "bare-compiled": await (await fixture("pytorch-parallel-compiled")).bareStateDict(),
    "bare-lightning": await (await fixture("pytorch-lightning-with-loss")).bareStateDict(),
    "merged-scoped": await wr.merge(runs, { scopes: ["a/", "b."] }),
    "merged-first": await wr.merge(runs, { onCollision: "first" }),
    "one-weight": await runs[0].select(["model.head.bias"]),
  };
  for (const [name, checkpoint] of Object.entries(checkpoints)) {
    await saveExport(`versioned/${name}-nested`, checkpoint, "pytorch", { nested: true });
    await saveExport(`versioned/${name}-flat`, checkpoint, "pytorch");
  }
  for (const dtype of ["f32", "f16"]) {
    const parts = await Promise.all(runs.map((run) => run.cast(dtype)));
    await saveExport(`average-${dtype}`, await wr.average(parts, { weights: [0.3, 1.1] }), "npz");
  }
  await saveExport("quantised", await fixture("pytorch-quantised"), "pytorch", { nested: true });
  await saveExport("dequantised", await fixture("pytorch-quantised"), "safetensors");
  await saveExport("vocabulary", await (await fixture("keras3-vocabulary")).strip(), "keras");
  await saveExport("external-data", await openCase("checkpoints/onnx-external-data"), "onnx", { externalData: true });
}
