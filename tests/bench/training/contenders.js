// Runs in the page. Each contender builds a workload of workloads.json and returns `run(steps)`, which trains that many
// steps and resolves to the last loss once the device has finished. A workload is unpadded convolutions as
// [channels, kernel], each followed by ReLU and 2x2 max-pooling, and then dense widths. With `noZeros`, pixels
// are centred and tanh replaces ReLU, which leaves no zeros to skip.

const MODULES = "/bench/node_modules";

async function mnistBatches(size, noZeros) {
  const read = async (name, header) => new Uint8Array(await (await fetch(`/mnist/${name}`)).arrayBuffer(), header);
  const images = await read("train-images-idx3-ubyte", 16);
  const labels = await read("train-labels-idx1-ubyte", 8);
  let at = 0;
  return () => {
    if (at + size > labels.length) at = 0;
    const x = new Float32Array(size * 784);
    const y = new Float32Array(size * 10);
    for (let i = 0; i < x.length; i++) x[i] = images[at * 784 + i] / 255 - (noZeros ? 0.5 : 0);
    for (let i = 0; i < size; i++) y[i * 10 + labels[at + i]] = 1;
    at += size;
    return { x, y };
  };
}

function script(src) {
  return new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })),
  );
}

async function tfjs(backend, { convs, dense, batch, optimizer, rate, noZeros }) {
  await script(`${MODULES}/@tensorflow/tfjs/dist/tf.min.js`);
  if (backend === "webgpu") await script(`${MODULES}/@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.min.js`);
  if (backend === "wasm") await script(`${MODULES}/@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.min.js`);
  const { tf } = globalThis;
  if (backend === "wasm") tf.wasm.setWasmPaths(`${MODULES}/@tensorflow/tfjs-backend-wasm/dist/`);
  if (!(await tf.setBackend(backend))) throw new Error(`no ${backend} backend`);

  const activation = noZeros ? "tanh" : "relu";
  const inputShape = convs.length ? [28, 28, 1] : [784];
  const model = tf.sequential({ layers: [tf.layers.inputLayer({ inputShape })] });
  for (const [filters, kernelSize] of convs) {
    model.add(tf.layers.conv2d({ filters, kernelSize, activation }));
    model.add(tf.layers.maxPooling2d({ poolSize: 2 }));
  }
  if (convs.length) model.add(tf.layers.flatten());
  for (const [i, units] of dense.entries()) {
    model.add(tf.layers.dense({ units, activation: i + 1 < dense.length ? activation : "linear" }));
  }

  const descent = tf.train[optimizer](rate);
  const next = await mnistBatches(batch, noZeros);
  return async (steps) => {
    let loss;
    for (let i = 0; i < steps; i++) {
      loss?.dispose();
      const { x, y } = next();
      const cost = () =>
        tf.losses.softmaxCrossEntropy(tf.tensor(y, [batch, 10]), model.apply(tf.tensor(x, [batch, ...inputShape])));
      loss = descent.minimize(cost, true);
    }
    return (await loss.data())[0];
  };
}

async function jaxjs(backend, { convs, dense, batch, optimizer, rate, noZeros }) {
  const {
    init,
    defaultDevice,
    jit,
    lax,
    nn,
    numpy: np,
    valueAndGrad,
  } = await import(`${MODULES}/@jax-js/jax/dist/index.js`);
  if (!(await init(backend)).includes(backend)) throw new Error(`no ${backend} backend`);
  defaultDevice(backend);

  const uniform = (shape, fanIn) =>
    np.array(
      Float32Array.from({ length: shape.reduce((a, b) => a * b) }, () => (Math.random() * 2 - 1) / Math.sqrt(fanIn)),
      { shape },
    );
  let params = [];
  let [channels, side] = [1, 28];
  for (const [out, k] of convs) {
    params.push(uniform([out, channels, k, k], channels * k * k), uniform([out, 1, 1], channels * k * k));
    [channels, side] = [out, (side - k + 1) >> 1];
  }
  let width = channels * side * side;
  for (const out of dense) {
    params.push(uniform([width, out], width), uniform([out], width));
    width = out;
  }

  const activate = noZeros ? np.tanh : nn.relu;
  const cost = (weights, x, y) => {
    let i = 0;
    if (convs.length) x = x.reshape([batch, 1, 28, 28]);
    for (const _ of convs) {
      x = activate(lax.conv(x, weights[i++], [1, 1], "VALID").add(weights[i++]));
      x = lax.reduceWindow(x, np.max, [2, 2], [2, 2]);
    }
    x = x.reshape([batch, -1]);
    dense.forEach((_, layer) => {
      x = np.dot(x, weights[i++]).add(weights[i++]);
      if (layer + 1 < dense.length) x = activate(x);
    });
    return nn
      .logSoftmax(x)
      .mul(y)
      .sum()
      .mul(-1 / batch);
  };
  // The whole step, optimizer included, is one jitted function: the fastest way to use jax-js.
  const step = jit((weights, m, v, stepSize, x, y) => {
    const [loss, grads] = valueAndGrad(cost)(
      weights.map((w) => w.ref),
      x,
      y,
    );
    if (optimizer === "adam") {
      m = m.map((slot, i) => slot.mul(0.9).add(grads[i].ref.mul(0.1)));
      v = v.map((slot, i) => slot.mul(0.999).add(np.square(grads[i]).mul(0.001)));
    }
    const direction = (i) => (optimizer === "adam" ? m[i].ref.div(np.sqrt(v[i].ref).add(1e-8)) : grads[i]);
    return [loss, weights.map((w, i) => w.sub(direction(i).mul(stepSize.ref))), m, v];
  });

  const slots = () => (optimizer === "adam" ? params.map((p) => np.zeros(p.shape)) : []);
  let [m, v, t] = [slots(), slots(), 0];
  const next = await mnistBatches(batch, noZeros);
  return async (steps) => {
    let loss;
    for (let i = 0; i < steps; i++) {
      loss?.dispose();
      t++;
      const { x, y } = next();
      const stepSize = optimizer === "adam" ? (rate * Math.sqrt(1 - 0.999 ** t)) / (1 - 0.9 ** t) : rate;
      const inputs = [np.array(x, { shape: [batch, 784] }), np.array(y, { shape: [batch, 10] })];
      [loss, params, m, v] = step(params, m, v, np.array(stepSize), ...inputs);
      if (i % 8 === 7) await loss.ref.blockUntilReady().then((done) => done.dispose());
    }
    return (await loss.data())[0];
  };
}

async function weightroom(backend, { convs, dense, batch, optimizer, rate, noZeros, threads = 1 }) {
  const [act, pool] = [{ type: noZeros ? "tanh" : "relu" }, { type: "maxpool2d", size: 2 }];
  const layers = [
    ...convs.flatMap(([filters, kernel], i) => [{ type: "conv2d", name: `conv${i + 1}`, filters, kernel }, act, pool]),
    { type: "flatten" },
    ...dense.flatMap((units, i) => [{ type: "dense", name: `fc${i + 1}`, units }, act]).slice(0, -1),
  ];
  const { createTrainer } = await import("/site/weightroom.js");
  const settings = { batchSize: batch, optimizer: { name: optimizer, learningRate: rate } };
  const normalize = noZeros ? { mean: [0.5], std: [1] } : undefined;
  const trainer = await createTrainer({ model: { layers, normalize }, backend, threads, ...settings });
  return async (steps) => (await trainer.train({ steps })).loss;
}

export function create(contender, workload) {
  const [library, backend] = contender.split("/");
  return { weightroom, tfjs, "jax-js": jaxjs }[library](backend, workload);
}
