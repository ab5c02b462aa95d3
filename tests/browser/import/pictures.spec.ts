// Folders and zips of pictures, through the browser's own decoder.
import type { Page } from "@playwright/test";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js";
import { expect, test } from "../support";

type Folder = Record<string, number[]>;

/** An APP1 segment whose one tag, 0x112, says that the picture is to be turned a quarter clockwise. */
const TURNED = [
  0xff,
  0xe1,
  0,
  34,
  ...Buffer.from("Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0", "latin1"),
];

/** A picture whose left half has one colour and whose right half has another. */
function halves(page: Page, left: string, right: string, type = "image/png", side = 32): Promise<number[]> {
  return page.evaluate(
    async ({ left, right, type, side }) => {
      const canvas = new OffscreenCanvas(side, side);
      const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
      for (const [half, colour] of [left, right].entries()) {
        context.fillStyle = colour;
        context.fillRect((half * side) / 2, 0, side / 2, side);
      }
      return [...new Uint8Array(await (await canvas.convertToBlob({ type, quality: 1 })).arrayBuffer())];
    },
    { left, right, type, side },
  );
}

async function zipped(folder: Folder): Promise<Folder> {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
  for (const [path, bytes] of Object.entries(folder))
    await writer.add(path, new Uint8ArrayReader(Uint8Array.from(bytes)));
  return { "photos.zip": [...(await writer.close())] };
}

const asFiles = (page: Page, folder: Folder) =>
  page.evaluateHandle(
    (folder) => Object.entries(folder).map(([path, bytes]) => new File([Uint8Array.from(bytes)], path)),
    folder,
  );

async function colours(page: Page): Promise<Folder> {
  const folder: Folder = {};
  for (let shade = 0; shade < 10; shade++) {
    const set = shade < 8 ? "train" : "val";
    folder[`photos/${set}/red/${shade}.png`] = await halves(page, `rgb(${255 - 8 * shade} 0 0)`, "gray");
    folder[`photos/${set}/blue/${shade}.png`] = await halves(page, `rgb(0 0 ${255 - 8 * shade})`, "gray");
  }
  return folder;
}

test("each kind of picture is upright, and white where it is transparent", async ({ blank }) => {
  const jpeg = await halves(blank, "red", "blue", "image/jpeg");
  const train = await asFiles(blank, {
    "jpeg/1.JPG": jpeg,
    "large/1.png": await halves(blank, "red", "blue", "image/png", 1000),
    "transparent/1.png": await halves(blank, "red", "transparent"),
    "turned/1.jpg": jpeg.toSpliced(2, 0, ...TURNED),
    "webp/1.webp": await halves(blank, "red", "blue", "image/webp"),
  });
  const { preview } = await blank.evaluate(
    (train) => wr.previewData({ train, shape: [3, 4, 4], devFraction: 0, testFraction: 0 }),
    train,
  );
  /** The top right and bottom left corners, as the bits of red, green and blue. */
  const corners = (values: number[]) =>
    [3, 12].map((pixel) => [0, 16, 32].map((plane) => Math.round(values[plane + pixel])).join("")).join(" ");
  expect(Object.fromEntries(preview.map(({ label, values }) => [label, corners(values)]))).toEqual({
    jpeg: "001 100",
    large: "001 100",
    transparent: "111 100",
    turned: "100 001",
    webp: "001 100",
  });
});

test("a quick preview counts by name, and a full one lists what it skips", async ({ blank }) => {
  const train = await asFiles(blank, {
    ...(await colours(blank)),
    "photos/val/red/torn.png": [1, 2, 3],
    "photos/train/red/._0.png": [1, 2, 3],
    "photos/labels.csv": [],
  });
  const [quick, full] = await blank.evaluate(
    (train) => Promise.all([wr.previewData({ train }, { quick: true }), wr.previewData({ train })]),
    train,
  );
  expect(quick).toMatchObject({ name: "photos", source: "pictures", sizes: { train: 16, dev: 5 }, skipped: [] });
  expect(quick.preview).toEqual(full.preview);
  expect(full.sizes).toEqual({ train: 16, dev: 4, test: 0 });
  expect(full.skipped).toEqual([{ file: "photos/val/red/torn.png", reason: expect.stringContaining("damaged") }]);
  expect(full.notes).toContain("Ignored for not being pictures: 1 file.");
});

test("a run on a folder resumes on its zip, and answers pictures without either", async ({ blank }) => {
  const folder = await colours(blank);
  const asked = {
    "b.png": await halves(blank, "blue", "gray", "image/png", 90),
    "a.png": folder["photos/val/red/9.png"],
    "c.png": [0],
  };
  const found = await blank.evaluate(
    async ({ train, zip, files }) => {
      const optimizer = { name: "adam", learningRate: 0.05 } as const;
      const first = await wr.createTrainer({
        data: { train, shape: [3, 8, 8] },
        model: "softmax",
        optimizer,
        backend: "cpu",
      });
      await first.train({ steps: 40 });
      const from = await first.checkpoint();
      const resumed = await wr.createTrainer({ from, data: { train: zip }, backend: "cpu" });
      const alone = await wr.createTrainer({ from, data: null, backend: "cpu" });
      return {
        scores: [await first.evaluate("dev"), await resumed.evaluate("dev")],
        fewer: await failureOf(wr.createTrainer({ from, data: { train: train.slice(1) }, backend: "cpu" })),
        predictions: await alone.answer({ files }),
      };
    },
    {
      train: await asFiles(blank, folder),
      zip: await asFiles(blank, await zipped(folder)),
      files: await asFiles(blank, asked),
    },
  );
  expect(found.scores[0].accuracy).toBe(1);
  expect(found.scores[1]).toEqual(found.scores[0]);
  expect(found.fewer.code).toBe("data-changed");
  expect(found.predictions).toMatchObject({
    cells: [["a.png"], ["b.png"]],
    answers: [{ label: "red" }, { label: "blue" }],
    skipped: [{ file: "c.png" }],
  });
});
