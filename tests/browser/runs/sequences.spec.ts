// Plays seeded sequences of what users do with runs, in two tabs. After each move, no save that matters is gone, and
// every score that is shown or stored is what a fresh evaluation of that model gives.
import type { Page } from "@playwright/test";
import type { LibraryEntry } from "../../../web/api";
import { expect, openApp, type Site, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import { seededRandom } from "../trainer/small-data";
import * as runs from "./helpers";

const SEEDS = process.env.SEEDS?.split(",").map(Number) ?? [1, 2];

/** Noisy, so that the best save is often not the last. */
const TABLES = [
  table({ rows: 200, signal: 0.4 }, "first.csv"),
  table({ rows: 200, signal: 0.4, seed: 2 }, "second.csv"),
  table({ rows: 200, signal: 0.4, seed: 3, classes: ["oak", "yew"] }, "third.csv"),
];
const TEXTS = Object.fromEntries(TABLES.map(({ name, buffer }) => [name, buffer.toString()]));

/** Of a library entry, or of a run's download. */
function evaluateAfresh(page: Page, saved: string | ui.Upload) {
  return page.evaluate(
    async ([source, texts]) => {
      const from = await (typeof source === "string"
        ? wr.library.load(source)
        : openOne([new File([source], "run.safetensors")]));
      const { data } = JSON.parse(`${from.metadata["weightroom.run"]}`);
      const train = [new File([texts[data.name]], data.name)];
      const trainer = await wr.createTrainer({ from, data: { train }, backend: "cpu" });
      const scores = { dev: await trainer.evaluate("dev"), test: await trainer.evaluate("test") };
      await trainer.dispose();
      return { ...scores, step: trainer.status.step, revision: trainer.status.revision };
    },
    [typeof saved === "string" ? saved : new Uint8Array(saved.buffer), TEXTS] as const,
  );
}

function mayReplace({ kind, run }: LibraryEntry, old: LibraryEntry): boolean {
  if (!run || !old.run || run.id !== old.run.id || run.revision !== old.run.revision) return false;
  if (old.kind === "best") return kind === "best" && Number(run.devLoss) <= Number(old.run.devLoss);
  return old.kind === "auto" && run.step >= old.run.step;
}

class Player {
  page: Page;
  #otherPage: Page | undefined;
  #saves: LibraryEntry[] = [];
  #names = 0;
  readonly between: (low: number, high: number) => number;

  constructor(
    page: Page,
    readonly site: Site,
    seed: number,
  ) {
    this.page = page;
    this.between = seededRandom(seed);
  }

  pick<Item>(items: Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  async train(): Promise<void> {
    await ui.train(this.page, this.between(5, 90));
  }

  async edit(): Promise<void> {
    await runs.addLayer(this.page, this.pick(["Dense", "Batch norm", "Dropout"]));
  }

  async restore(): Promise<void> {
    const dialog = this.page.getByRole("dialog");
    await ui.button(this.page, "Restore…").click();
    await dialog.getByLabel("From", { exact: true }).selectOption(this.pick(this.#saves).id);
    await ui.button(dialog, "Restore").click();
    await ui.button(dialog, "Done").click();
  }

  async changeData(): Promise<void> {
    const present = await ui.region(this.page, "Data").locator("strong").innerText();
    const next = this.pick(TABLES.filter(({ name }) => name !== present));
    const hasOtherClasses = [present, next.name].includes("third.csv");
    await runs.changeData(this.page, next, hasOtherClasses ? "Use it with a new head" : "Use this data");
  }

  async save(): Promise<void> {
    await ui.saveAs(this.page, `named ${++this.#names}`);
  }

  /** Any save that the library lists, with whatever the page then asks for. */
  async resume(): Promise<void> {
    const { page } = this;
    const messages = ui.region(page, "Messages");
    for (const dismiss of await ui.button(messages, "Dismiss").elementHandles()) await dismiss.dispatchEvent("click");
    const menus = runs.library(page).getByRole("button", { name: /^Actions for/ });
    await expect(menus.first()).toBeVisible();
    const opened = runs.openRuns(page).nth(await runs.openRuns(page).count());
    const menu = this.pick(await menus.all());
    const step = Number(/step (\d+)/.exec(`${await menu.getAttribute("aria-label")}`)?.[1]);
    await ui.fromMenu(menu, "Resume");

    const asksForData = page.getByText("which a checkpoint does not hold");
    const copy = ui.button(page, "Train a copy");
    const isDone = opened.or(messages.getByText("already"));
    await expect(isDone.or(copy).or(asksForData)).toBeVisible();
    if (await asksForData.isVisible()) {
      const request = await asksForData.innerText();
      await ui.giveData(page, TABLES.filter(({ name }) => request.includes(name))[0]);
      await expect(isDone.or(copy)).toBeVisible();
    }
    if (await copy.isVisible()) await copy.click();
    await expect(isDone).toBeVisible();
    await ui.expectState(page, "Ready");
    expect(await ui.figure(page, "Step")).toBe(step);
  }

  async reload(): Promise<void> {
    await openApp(this.page, this.site);
    await this.resume();
  }

  async switchTabs(): Promise<void> {
    const other = this.#otherPage;
    this.#otherPage = this.page;
    this.page = other ?? (await this.page.context().newPage());
    await this.page.bringToFront();
    if (!other) await this.reload();
  }

  async checkLibrary(): Promise<void> {
    const now = await runs.saves(this.page);
    for (const old of this.#saves.filter(({ id }) => !now.some((entry) => entry.id === id))) {
      expect(
        now.filter((entry) => mayReplace(entry, old)),
        `what replaced ${JSON.stringify(old)}`,
      ).not.toEqual([]);
    }
    for (const { id, run } of now.filter(({ id }) => !this.#saves.some((old) => old.id === id))) {
      if (run?.devLoss === undefined) continue;
      const { dev, step, revision } = await evaluateAfresh(this.page, id);
      expect(run).toMatchObject({ step, revision, devLoss: dev.loss, devAccuracy: dev.accuracy });
    }
    this.#saves = now;
  }

  async checkPage(): Promise<void> {
    const fresh = await evaluateAfresh(this.page, await ui.downloadRun(this.page));
    const percent = (share: number) => Number((share * 100).toFixed(2));
    await expect.poll(() => ui.figure(this.page, "Dev accuracy")).toBe(percent(fresh.dev.accuracy));
    expect((await ui.figure(this.page, "Dev loss")) / fresh.dev.loss).toBeCloseTo(1, 1.9);
    const results = await ui.score(this.page);
    expect(results.accuracy).toBe(percent(fresh.test.accuracy));
    expect(results.loss / fresh.test.loss).toBeCloseTo(1, 1.9);
  }
}

const MOVES = ["train", "edit", "restore", "changeData", "save", "resume", "reload", "switchTabs"] as const;

for (const seed of SEEDS) {
  test(`sequence ${seed} loses no save and shows no false score`, async ({ app, site }) => {
    const player = new Player(app, site, seed);
    await ui.createRun(app, { model: "MLP", data: TABLES[0] });
    await ui.setField(app, "Learning rate", 0.03);
    // Each move comes twice, and training more often.
    const left = [...MOVES, ...MOVES, "train", "train", "train", "train"] as (typeof MOVES)[number][];
    for (let move: (typeof MOVES)[number] | undefined = "train"; move; ) {
      const playing = move;
      await test.step(playing, async () => {
        await player[playing]();
        await player.checkLibrary();
        await player.checkPage();
      });
      [move] = left.splice(player.between(0, left.length - 1), 1);
    }
  });
}
