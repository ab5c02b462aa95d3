// The Hugging Face hub's addresses, and which of a model's files to open.
import { WeightroomError } from "../errors";
import type { Wanted } from "./protocol";

const HUB = "https://huggingface.co";
/** It only redirects to the hub. */
const SHORT_HUB = "https://hf.co";

export interface HubModel {
  /** The origin of the hub, or of its mirror. */
  hub: string;
  /** Such as "openai-community/gpt2". */
  name: string;
  /** As it stands in a URL. */
  revision: string;
  /** With a "/" at its end, or empty. */
  folder: string;
}

/** The files that hold or list weights. Those that are the cheapest to list come first. */
const KINDS = [
  /\.safetensors\.index\.json$/,
  /\.safetensors$/,
  /model[^/]*\.bin\.index\.json$/,
  /model[^/]*\.bin$/,
  /\.(pth?|ckpt|pt2)$/,
  /\.gguf$/,
  /\.onnx$/,
  /\.(keras|h5|hdf5)$/,
  /\.index$/,
  /(^|\/)model\.json$/,
  /\.(msgpack|tflite|npz|pdparams|bpk|mpk|joblib|pkl|pb)$/,
];
const USUAL_NAME = /(^|\/)(pytorch_|tf_|flax_)?model\.(safetensors|bin|h5|onnx|msgpack)(\.index\.json)?$/;
const SHARD = /-(\d{5,})-of-\d{5,}(?=\.)/;
const CONFIGS = ["config.json", "preprocessor_config.json"];

function hubOf({ origin }: URL, mirror = HUB): string | undefined {
  if (origin === HUB || origin === SHORT_HUB) return HUB;
  return URL.canParse(mirror) && origin === new URL(mirror).origin ? origin : undefined;
}

/** The model whose page this is: /owner/name, or /owner/name/tree/revision/folder. The oldest models have no owner. */
export function modelOnHub(url: URL, mirror?: string): HubModel | undefined {
  const hub = hubOf(url, mirror);
  const parts = url.pathname.match(/^\/([\w.-]+(?:\/[\w.-]+)?)(?:\/tree\/([^/]+)(?:\/(.+?))?)?\/?$/);
  if (!hub || !parts) return undefined;
  const [, name = "", revision = "main", folder] = parts;
  return { hub, name, revision, folder: folder ? `${folder}/` : "" };
}

/** For the page that shows a file, the file itself. Any other address stays as it is. */
export function fileOnHub(url: URL, mirror?: string): URL {
  const hub = hubOf(url, mirror);
  if (!hub) return url;
  return new URL(url.pathname.replace(/^((?:\/[^/]+){1,3}?)\/blob\//, "$1/resolve/") + url.search, hub);
}

export function infoOf({ hub, name, revision }: HubModel): Wanted {
  return { url: new URL(`/api/models/${name}/revision/${revision}`, hub).href, path: name };
}

const encoded = (path: string) => path.split("/").map(encodeURIComponent).join("/");
const kindOf = (path: string) => KINDS.findIndex((kind) => kind.test(path));

/** One for each checkpoint, the likeliest first. A sharded one is represented by its index, or else its first shard. */
function mainFiles(paths: string[]): string[] {
  const all = new Set(paths);
  const isLaterPart = (path: string) => {
    const number = path.match(SHARD)?.[1];
    return number !== undefined && (Number(number) > 1 || all.has(`${path.replace(SHARD, "")}.index.json`));
  };
  const depth = (path: string) => path.split("/").length;
  const isUsual = (path: string) => Number(USUAL_NAME.test(path));
  return paths
    .filter((path) => kindOf(path) >= 0 && !isLaterPart(path))
    .sort((a, b) => depth(a) - depth(b) || isUsual(b) - isUsual(a) || kindOf(a) - kindOf(b) || a.length - b.length);
}

/** `info` is the hub's answer to `infoOf`. Every address is pinned to its commit, so a later push changes nothing. */
export function chooseFiles(model: HubModel, info: unknown): { files: Wanted[]; alternatives: URL[] } {
  const { sha, siblings } = Object(info) as { sha?: unknown; siblings?: unknown };
  const listed = Array.isArray(siblings) ? siblings.map((sibling) => String(Object(sibling).rfilename)) : [];
  const [main, ...others] = mainFiles(listed.filter((path) => encoded(path).startsWith(model.folder)));
  if (main === undefined) {
    const place = model.folder ? `The folder ${model.folder} of ${model.name}` : model.name;
    const remedy = "If you know which file holds them, open that file's link.";
    throw new WeightroomError("not-a-checkpoint", `${place} has no file that is named like weights. ${remedy}`);
  }
  const commit = typeof sha === "string" ? encodeURIComponent(sha) : model.revision;
  const urlOf = (path: string) => new URL(`/${model.name}/resolve/${commit}/${encoded(path)}`, model.hub);
  const folder = model.revision === "main" ? model.name : `${model.name}@${model.revision}`;
  const configs = CONFIGS.map((name) => main.replace(/[^/]*$/, name)).filter((path) => listed.includes(path));
  return {
    files: [main, ...configs].map((path) => ({ url: urlOf(path).href, path: `${folder}/${path}` })),
    alternatives: others.map(urlOf),
  };
}
