// Gives the user's files to the engine. It runs in the worker.
import type * as Bindings from "../../generated/trainer-cpu/trainer-cpu";
import type { ReadData } from "./data-files";
import type { Expected } from "./data-types";
import { listFiles } from "./file-list";
import { decodeAll, listPictures } from "./picture-decoding";
import { notify } from "./worker/notify";

const PROGRESS_MILLISECONDS = 100;

type DataEngine = Pick<typeof Bindings, "Data" | "Pictures">;

export interface DataContext {
  /** Of the checkpoint that training starts from. */
  metadata?: unknown;
  expected?: Expected | undefined;
  /** The model gets a new head, so the checkpoint's classes do not count. */
  newHead?: boolean | undefined;
  /** Decodes only the pictures that a preview shows. The result is good for its summary alone. */
  quick?: boolean | undefined;
}

export async function loadData(engine: DataEngine, data: ReadData, context: DataContext = {}): Promise<Bindings.Data> {
  const loaded = "pictures" in data ? await loadPictures(engine, data, context) : engine.Data.read(data, context);
  if (!context.quick) loaded.setFiles(JSON.stringify(listFiles(data)));
  return loaded;
}

async function loadPictures(engine: DataEngine, data: Extract<ReadData, { pictures: unknown }>, context: DataContext) {
  const { train, dev, test } = data.pictures;
  const sets = await Promise.all([train, dev, test].map(listPictures));
  const paths = sets.map(({ pictures }) => pictures.map(({ path }) => path));
  const strays = sets.reduce((total, set) => total + set.strays, 0);
  const reader = new engine.Pictures(paths, strays, data.options, context);
  const all = sets.flatMap(({ pictures }) => pictures);
  const wanted = Array.from(reader.order()).flatMap((index) => all[index] ?? []);

  let position = 0;
  let reported = 0;
  for await (const picture of decodeAll(wanted, (width, height) => reader.workingSize(width, height))) {
    if ("reason" in picture) reader.skip(position, picture.reason);
    else reader.add(position, picture.bytes, picture.rgba, picture.width, picture.height);
    position += 1;
    if (context.quick && reader.hasSample()) break;
    if (performance.now() - reported >= PROGRESS_MILLISECONDS) {
      reported = performance.now();
      notify({ notice: "loading", progress: { stage: "data", fraction: position / wanted.length } });
    }
  }
  return position < wanted.length ? reader.firstLook() : reader.finish();
}
