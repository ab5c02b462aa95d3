// The layer types as the page names and makes them. Whether a stack works is the trainer's to say.
import type { Layer } from "../../../api";

export type LayerType = Layer["type"];

export const LAYER_TITLES: Record<LayerType, string> = {
  dense: "Dense",
  conv2d: "Convolution",
  batchnorm: "Batch norm",
  maxpool2d: "Max pool",
  avgpool2d: "Average pool",
  dropout: "Dropout",
  flatten: "Flatten",
  relu: "ReLU",
  gelu: "GELU",
  tanh: "Tanh",
  sigmoid: "Sigmoid",
};

export const LAYER_TYPES = Object.keys(LAYER_TITLES) as LayerType[];

export const nameOf = (layer: Layer): string | undefined => ("name" in layer ? layer.name : undefined);

export const namesOf = (layers: Layer[]): string[] => layers.flatMap((layer) => nameOf(layer) ?? []);

/** A name in `taken` would inherit that layer's trained values. */
export function newLayer(type: LayerType, taken: string[], units: number): Layer {
  const fresh = (stem: string) => {
    let number = 1;
    while (taken.includes(`${stem}${number}`)) number++;
    return `${stem}${number}`;
  };
  switch (type) {
    case "dense":
      return { type, name: fresh("fc"), units };
    case "conv2d":
      return { type, name: fresh("conv"), filters: 16, kernel: 3, padding: "same" };
    case "batchnorm":
      return { type, name: fresh("bn") };
    case "maxpool2d":
    case "avgpool2d":
      return { type, size: 2 };
    case "dropout":
      return { type, rate: 0.2 };
    default:
      return { type };
  }
}

/** A dense layer goes on top, one that needs an image before the flatten, and any other before the head. */
export function usualPlace(type: LayerType, layers: Layer[]): number {
  if (type === "dense") return layers.length;
  const needsImage = type === "conv2d" || type === "maxpool2d" || type === "avgpool2d";
  const at = needsImage
    ? layers.findIndex((layer) => layer.type === "flatten")
    : layers.findLastIndex((layer) => layer.type === "dense");
  return at < 0 ? layers.length : at;
}

export function describeLayer(layer: Layer): string {
  const title = LAYER_TITLES[layer.type];
  if (layer.type === "conv2d") return `Conv ${layer.kernel}×${layer.kernel}`;
  if (layer.type === "dropout") return `${title} ${layer.rate}`;
  return "size" in layer ? `${title} ${layer.size}×${layer.size}` : title;
}
