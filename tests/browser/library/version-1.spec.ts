// tests/fixtures/library-v1 was written by the first release. Never write it again: every later one must read it.
import type { Page } from "@playwright/test";
import { expect, openApp, test } from "../support";
import { libraryList } from "../support/workspace";

interface Frozen {
  /** The records of the `entries` store, oldest first. Each one's file is `<order>.safetensors`. */
  entries: { order: number; id: string; name: string; removed?: number }[];
  /** What the first release got by resuming the newest entry for `steps` more. */
  resumed: { steps: number; step: number; loss: number };
}

/** Makes the database as version 1 did, with none of today's code. */
async function plantDatabase(): Promise<void> {
  const { entries } = await expectedOf<Frozen>("library-v1");
  const files = await Promise.all(entries.map(({ order }) => fixtureFile("library-v1", `${order}.safetensors`)));
  const request = indexedDB.open("weightroom", 1);
  request.onupgradeneeded = () => {
    const records = request.result.createObjectStore("entries", { keyPath: "order", autoIncrement: true });
    records.createIndex("id", "id", { unique: true });
    records.createIndex("run", "run.id");
    records.createIndex("created", "created");
    records.createIndex("removed", "removed");
    const blobs = request.result.createObjectStore("files");
    entries.forEach((entry, index) => {
      records.add(entry);
      blobs.add(files[index]?.slice(), entry.id);
    });
  };
  await new Promise((resolve, reject) => Object.assign(request, { onsuccess: resolve, onerror: reject }));
  request.result.close();
}

async function expectToOpenAndResume(page: Page): Promise<void> {
  const { entries, resumed } = await page.evaluate(() => expectedOf<Frozen>("library-v1"));
  const found = await page.evaluate(async (steps) => {
    const list = await wr.library.list();
    const checkpoints = await Promise.all(list.map(({ id }) => wr.library.load(id)));
    const trainer = await wr.createTrainer({ from: checkpoints[0], backend: "cpu" });
    return {
      ids: list.map(({ id }) => id),
      problems: (await Promise.all(checkpoints.map((checkpoint) => checkpoint.verify()))).flat(),
      foreignSlots: checkpoints.at(-1)?.variables.filter(({ owner }) => owner).length,
      result: await trainer.train({ steps }),
    };
  }, resumed.steps);
  expect(found).toEqual({
    ids: entries.flatMap(({ id, removed }) => (removed ? [] : id)).reverse(),
    problems: [],
    foreignSlots: 12,
    result: { step: resumed.step, loss: expect.closeTo(resumed.loss, 4) },
  });
}

test("a version 1 library opens, shows its lineage and resumes", async ({ blank, site }) => {
  await blank.evaluate(plantDatabase);
  await openApp(blank, site);
  await expect(libraryList(blank)).toContainText("from digits, step 30");
  await expectToOpenAndResume(blank);
});

test("a version 1 backup restores and resumes", async ({ blank }) => {
  await blank.evaluate(async () => wr.library.restoreBackup(await fixtureFile("library-v1", "backup.zip")));
  await expectToOpenAndResume(blank);
});
