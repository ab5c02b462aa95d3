// What run.mjs runs in the page. Each export gets a folder, with an about.json for the Python side.

export function installSaver() {
  globalThis.saveExport = async (folder, checkpoint, format, { about, ...options } = {}) => {
    const { snippet, warnings } = await checkpoint.planExport(format, options);
    const files = await checkpoint.export(format, { name: checkpoint.name, ...options });
    const encode = async (file) => [file.name, new Uint8Array(await file.arrayBuffer()).toBase64()];
    await saveFiles(folder, await Promise.all(files.map(encode)), { format, snippet, warnings, ...about });
  };
}

/** To every format, with the variables that it can hold. What they should be comes from the framework that wrote them. */
export async function exportCase(folder) {
  const [checkpoint, expected] = [await openCase(folder), await expectedOf(folder)];
  const cannotHold = {
    safetensors: ["string", "c128"],
    "tf-bundle": ["f8_e4m3", "f8_e5m2"],
    pytorch: ["string"],
    npz: ["string", "bf16", "f8_e4m3", "f8_e5m2"],
    npy: ["string", "bf16", "f8_e4m3", "f8_e5m2"],
    keras: ["string", "c64", "c128", "f8_e4m3", "f8_e5m2"],
    tfjs: expected.variables.map(({ dtype }) => dtype).filter((dtype) => !/^(f32|i32|bool|c64|q.*)$/.test(dtype)),
  };
  for (const [format, dtypes] of Object.entries(cannotHold)) {
    const tensors = expected.variables.filter(({ name }) => name !== "_CHECKPOINTABLE_OBJECT_GRAPH");
    // In HDF5, `W` cannot be both a dataset and the group of `W/Adam`.
    const names = new Set(tensors.map(({ name }) => name));
    const isBelowAnother = (name) => [...name.matchAll(/\//g)].some(({ index }) => names.has(name.slice(0, index)));
    const held = tensors.filter(
      ({ name, dtype }) => !dtypes.includes(dtype) && !(format === "keras" && isBelowAnother(name)),
    );
    const selection = held.length < tensors.length ? await checkpoint.select(held.map(({ name }) => name)) : checkpoint;
    const variables = held.map((variable) =>
      variable.dequantized_sha256 ? { ...variable, dtype: "f32", sha256: variable.dequantized_sha256 } : variable,
    );
    const about = { variables, metadata: expected.metadata };
    if (held.length > 0)
      await saveExport(`cases${folder}/${format}`, selection, format, { about, zip: format === "npy" });
  }
  if (checkpoint.nesting) {
    const about = { variables: expected.variables, scalars: expected.scalars };
    await saveExport(`cases${folder}/nested`, checkpoint, "pytorch", { about, nested: true });
  }
}

export async function exportEdits() {
  const fixture = (name) => openCase(`checkpoints/${name}`);
  const bundle = (name, checkpoint, options) =>
    saveExport(name, checkpoint, "tf-bundle", { name: "model", ...options });
  const pick = async (name, paths) =>
    (await fixture(name)).select(paths.map((path) => `${path}/.ATTRIBUTES/VARIABLE_VALUE`));

  const four = await pick("tf2-110-variables", ["init3", "init55", "init60", "more4"]);
  const nested = await pick("tf2-110-nested", ["init/item3", "more/item4"]);
  await bundle("four-of-110", four);
  await bundle("from-lists", await pick("tf2-110-in-lists", ["initList/0", "initList/2"]));
  await bundle("renamed-scope", await nested.rename("init/", "encoder/layers/"));
  await bundle("renamed-regex", await four.rename(/^init(\d+)/, "block/w$1"));
  await bundle("merged-tf2", await wr.merge([four, nested]));
  await bundle("merged-tf2-scoped", await wr.merge([four, four], { scopes: ["a/", "b/"] }));
  await bundle("tf2-as-plain", four, { bundle: "plain" });
  await bundle("pytorch-as-tf2", await fixture("pytorch-state-dict"), { bundle: "tf2", zip: true });

  await bundle("stripped-tf1", await (await fixture("tf1-adam")).strip());
  await bundle("merged-tf1", await wr.merge([await fixture("tf1-graph-v1"), await fixture("tf1-graph-v2")]));
  const colliding = [await fixture("tf1-collide-a"), await fixture("tf1-collide-b")];
  await bundle("merged-tf1-scoped", await wr.merge(colliding, { scopes: ["a/", "b/"] }));
  for (const name of ["tf2-keras3-adam", "tf2-keras2-adam", "tf2-keras2-legacy-adam"]) {
    const whole = await fixture(name);
    await bundle(`whole-${name}`, whole);
    await bundle(`stripped-${name}`, await whole.strip());
    await bundle(`moved-${name}`, await (await whole.strip()).rename("model/", "encoder/"));
    await bundle(`scoped-${name}`, await whole.rename("", "run/"));
  }

  for (const name of ["keras3-archive", "keras3-weights-h5", "keras2-full-h5", "keras2-weights-h5"]) {
    await saveExport(`keras/whole-${name}`, await fixture(name), "keras");
    await saveExport(`keras/stripped-${name}`, await (await fixture(name)).strip(), "keras");
  }
  await saveExport("keras/bf16", await (await (await fixture("keras3-archive")).strip()).cast("bf16"), "keras");
  const training = await openCase("foreign/pytorch-batchnorm-standardised");
  await saveExport("stripped-nested", await training.strip(), "pytorch", { nested: true });

  const source = await fixture("pytorch-every-dtype");
  await saveExport("uncast", source, "pytorch");
  for (const dtype of ["f32", "f16", "bf16"]) await saveExport(`cast-${dtype}`, await source.cast(dtype), "pytorch");
  for (const { name, dtype, shape } of source.variables.filter(({ name }) => name.startsWith("dtype"))) {
    await saveExport(`csv/${dtype}`, await source.select([name]), "csv", { about: { name, dtype, shape } });
  }
}

export async function exportTrained() {
  const withBatchNorm = [
    { type: "conv2d", name: "conv", filters: 4, kernel: 3, stride: 2, padding: 1 },
    { type: "batchnorm", name: "norm" },
    { type: "gelu" },
    { type: "avgpool2d", size: 2 },
    { type: "flatten" },
    { type: "dropout", rate: 0.1 },
    { type: "dense", name: "head", units: 10 },
  ];
  const inputs = Float32Array.from({ length: 4 * 784 }, (_, at) => ((at * 7919) % 256) / 255);
  for (const [name, model] of Object.entries({ mlp: "mlp", cnn: "cnn", custom: { layers: withBatchNorm } })) {
    const trainer = await wr.createTrainer({ model, backend: "cpu" });
    await trainer.train({ steps: 30 });
    const about = { layers: trainer.model.layers, inputs: [...inputs], logits: [...(await trainer.predict(inputs))] };
    const weights = await (await trainer.checkpoint()).strip();
    for (const format of ["pytorch", "safetensors"])
      await saveExport(`trained/${name}-${format}`, weights, format, { about });
    await saveExport(`trained-as-tf2/${name}`, weights, "tf-bundle", { name: "model", bundle: "tf2" });
    await trainer.dispose();
  }
}

/** Other frameworks' models, trained on here and sent back. */
export async function exportImported() {
  const pixel = (at) => (at * 7919) % 256;
  const rows = Array.from({ length: 200 }, (_, row) => [
    row % 4,
    ...Array.from({ length: 36 }, (_, at) => pixel(row * 37 + at)),
  ]);
  const header = ["label", ...Array.from({ length: 36 }, (_, at) => `pixel${at}`)];
  const smallImages = { train: [new File([[header, ...rows].join("\n")], "images.csv")] };
  const cases = [
    { from: "checkpoints/mnist-keras-cnn", format: "keras" },
    { from: "foreign/keras3-rescaling", format: "keras" },
    { from: "foreign/keras2-momentum", format: "keras" },
    { from: "foreign/keras3-weights-batchnorm", format: "keras" },
    { from: "foreign/keras3-rescaling", format: "keras", extraUnits: 12 },
    { from: "foreign/keras2-momentum", format: "keras", extraUnits: 324 },
    { from: "foreign/pytorch-batchnorm-standardised", format: "pytorch" },
    { from: "checkpoints/tfjs-layers-adam", format: "tfjs", data: smallImages },
  ];
  for (const { from, format, data, extraUnits } of cases) {
    const trainer = await wr.createTrainer({ from: await openCase(from), data, backend: "cpu" });
    if (extraUnits)
      await trainer.insertLayer(trainer.model.layers.length - 1, { type: "dense", name: "extra", units: extraUnits });
    const { step } = await trainer.train({ steps: 20 });
    // Through a saved run, which must remember all that the way back needs.
    const resumed = await wr.createTrainer({ from: await trainer.checkpoint(), data, backend: "cpu" });
    const { input, normalize: { mean = [0], std = [1] } = {} } = trainer.model;
    const pixels = Float32Array.from({ length: 4 * input[1] * input[2] }, (_, at) => pixel(at) / 255);
    const inputs = [...pixels].map((value) => (from.endsWith("rescaling") ? value * 255 : (value - mean[0]) / std[0]));
    const about = { inputs, logits: [...(await trainer.predict(pixels))], step };
    const folder = `back/${from.split("/")[1]}${extraUnits ? "-extended" : ""}`;
    await saveExport(folder, await resumed.sourceCheckpoint(), format, { about, nested: true });
    await Promise.all([trainer.dispose(), resumed.dispose()]);
  }
}
