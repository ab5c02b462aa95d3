// Runs in the page. As contenders.js, for the model and the examples that native_graphs.py has written.

const file = async (name) => new File([await (await fetch(`/model/${name}`)).blob()], name);
const randomPixels = (batch) => Float32Array.from({ length: batch * 3 * 224 * 224 }, Math.random);

function repeating(work) {
  return async (steps) => {
    for (let step = 0; step < steps; step++) await work();
  };
}

async function onnxRuntime({ batch }) {
  const ort = await import("/bench/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs");
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(await (await file("model.onnx")).arrayBuffer());
  const feed = { x: new ort.Tensor(randomPixels(batch), [batch, 3, 224, 224]) };
  return repeating(() => session.run(feed));
}

async function weightroom({ task, batch, examples, threads = 1 }) {
  const { createTrainer, open } = await import("/site/weightroom.js");
  const [from] = (await open([await file("model.onnx")])).checkpoints;
  const data = { train: [await file("data.npz")], scaling: "none", devFraction: 0, testFraction: 0 };
  const settings = { batchSize: batch, optimizer: { name: "adam", learningRate: 1e-4 } };
  const trainer = await createTrainer({ from, data, backend: "cpu", threads, ...settings });
  if (task === "forward") {
    const pixels = randomPixels(batch);
    return repeating(() => trainer.predict(pixels));
  }
  if (task === "train") return (steps) => trainer.train({ steps });

  const base = trainer.model.layers.filter((_, at) => trainer.status.layers[at].parameters > 0).slice(0, -1);
  return repeating(async () => {
    // Freezing forgets the features, so each round starts its replicas and computes them all again.
    await trainer.freeze(base.map(({ name }) => name));
    await trainer.train({ steps: examples / batch });
    if (!trainer.status.cachesFeatures) throw new Error("The base is not wholly frozen.");
  });
}

export const create = (contender, workload) => (contender === "onnxruntime-web" ? onnxRuntime : weightroom)(workload);
