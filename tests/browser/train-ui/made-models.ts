// Small models and pictures, made from a seed, as other frameworks and cameras would leave them.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Page } from "@playwright/test";
import { madeFile, safetensorsFile, type Tensor } from "../support/made-files";
import type { Upload } from "./driver";
import { csv } from "./tables";

/** From -1 to 1. */
function randomFrom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return (2 * state) / 2_147_483_647 - 1;
  };
}

/**
 * A narrow ResNet under timm's names, for 64×64 pictures and 10 classes, with its config.json. It is "pretrained" by
 * hand: its first filters see differences of colour, its shortcuts pass those on, and its other weights are small.
 */
export function smallResnet(): Upload[] {
  const random = randomFrom(1);
  const tensors: [string, Tensor][] = [];
  const add = (name: string, shape: number[], value: (at: number) => number) =>
    tensors.push([
      name,
      { shape, values: Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => value(at)) },
    ]);
  const convolution = (conv: string, norm: string, channels: number, filters: number, kernel: number) => {
    add(`${conv}.weight`, [filters, channels, kernel, kernel], (at) => {
      const pair = Math.floor(at / kernel ** 2);
      const [filter, channel] = [Math.floor(pair / channels), pair % channels];
      if (kernel === 1) return Number(filter % channels === channel);
      if (kernel === 3) return random() / 40;
      const opposite = (filter + 1 + (filter % 2)) % 3;
      return (Number(channel === filter % 3) - Number(channel === opposite)) / 25;
    });
    for (const [part, value] of Object.entries({ weight: 1, bias: 0, running_mean: 0, running_var: 1 })) {
      add(`${norm}.${part}`, [filters], () => value);
    }
  };
  let channels = 8;
  convolution("conv1", "bn1", 3, channels, 7);
  for (const [stage, filters] of [8, 12, 16, 32].entries()) {
    for (const block of [`layer${stage + 1}.0`, `layer${stage + 1}.1`]) {
      convolution(`${block}.conv1`, `${block}.bn1`, channels, filters, 3);
      convolution(`${block}.conv2`, `${block}.bn2`, filters, filters, 3);
      if (channels !== filters) convolution(`${block}.downsample.0`, `${block}.downsample.1`, channels, filters, 1);
      channels = filters;
    }
  }
  add("fc.weight", [10, channels], () => random() / 6);
  add("fc.bias", [10], () => 0);
  const recipe = { input_size: [3, 64, 64], crop_pct: 1, mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25] };
  const config = { architecture: "resnet18", num_classes: 10, pretrained_cfg: recipe };
  return [safetensorsFile("model.safetensors", tensors), madeFile("config.json", JSON.stringify(config))];
}

export const FRUIT = { lemon: "gold", lime: "limegreen", plum: "rebeccapurple" };

/** Writes `train/<fruit>/<n>.jpg` and `val/<fruit>/<n>.jpg`: a round fruit of some size, somewhere on a grey table. */
export async function writeFruitPhotos(page: Page, folder: string, counts = { train: 20, val: 8 }): Promise<void> {
  const random = randomFrom(2);
  const photos = Object.entries(counts).flatMap(([set, count]) =>
    Object.entries(FRUIT).flatMap(([fruit, colour]) =>
      Array.from({ length: count }, (_, at) => ({
        path: join(folder, set, fruit, `${at}.jpg`),
        colour,
        spot: [random(), random(), random(), random()] as const,
      })),
    ),
  );
  const encoded = await page.evaluate((all) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 120, height: 90 });
    const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    return all.map(({ colour, spot: [x, y, size, shade] }) => {
      pen.fillStyle = `hsl(30 8% ${55 + 15 * shade}%)`;
      pen.fillRect(0, 0, 120, 90);
      pen.fillStyle = colour;
      pen.beginPath();
      pen.arc(60 + 10 * x, 45 + 8 * y, 34 + 6 * size, 0, 2 * Math.PI);
      pen.fill();
      return canvas.toDataURL("image/jpeg").split(",")[1];
    });
  }, photos);
  for (const [at, { path }] of photos.entries()) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, encoded[at] ?? "", "base64");
  }
}

/** The rent is 300, 12 for each square metre, 80 for each room, and 150 more in the centre, give or take 100. */
export function rents(rows = 400): Upload {
  const random = randomFrom(3);
  const row = () => {
    const area = Math.round(70 + 45 * random());
    const rooms = Math.round(3 + 2 * random());
    const district = random() > 0 ? "centre" : "outskirts";
    const rent = 300 + 12 * area + 80 * rooms + (district === "centre" ? 150 : 0) + 50 * (random() + random());
    return [area, rooms, district, rent.toFixed(2)].join();
  };
  return csv("rents.csv", ["area,rooms,district,price", ...Array.from({ length: rows }, row)]);
}

/** A TensorFlow.js model of one input x: a Lambda, and on that the two outputs `double` and `triple`. */
export function modelWithLambda(): Upload[] {
  const layer = (className: string, name: string, source: string | undefined, config: object) => ({
    class_name: className,
    name,
    config: { name, ...config },
    inbound_nodes: source ? [[[source, 0, 0, {}]]] : [],
  });
  const heads = ["double", "triple"];
  const layers = [
    layer("InputLayer", "x", undefined, { batch_input_shape: [null, 1], dtype: "float32" }),
    layer("Lambda", "rescale", "x", { function: ["", null, null], function_type: "lambda" }),
    ...heads.map((name) => layer("Dense", name, "rescale", { units: 1, activation: "linear", use_bias: false })),
  ];
  const config = {
    name: "model",
    layers,
    input_layers: [["x", 0, 0]],
    output_layers: heads.map((name) => [name, 0, 0]),
  };
  const weights = heads.map((name) => ({ name: `${name}/kernel`, shape: [1, 1], dtype: "float32" }));
  const model = {
    format: "layers-model",
    modelTopology: {
      keras_version: "2.15.0",
      model_config: { class_name: "Functional", config },
      training_config: { loss: "mean_squared_error" },
    },
    weightsManifest: [{ paths: ["weights.bin"], weights }],
  };
  const values = new Uint8Array(Float32Array.of(2, 3).buffer);
  return [madeFile("model.json", JSON.stringify(model)), madeFile("weights.bin", values)];
}
