// The browser is killed again and again while a run is saving as fast as it can.
import type { Page } from "@playwright/test";
import { expect, openApp, openBlank, test } from "../support";
import * as ui from "../train-ui/driver";
import { startBrowser } from "../train-ui/own-browser";
import { table } from "../train-ui/tables";

const KILLS = 20;
const data = table();

/** Resumes the run, saves automatically after every slice and by hand in a loop, and logs each acknowledgement. */
function saveForEver(page: Page): Promise<void> {
  return page.evaluate(async (text) => {
    const latest = (await wr.library.list()).find(({ kind }) => kind === "auto");
    const trainer = await wr.createTrainer({
      ...(latest ? { from: await wr.library.load(latest.id) } : { model: "mlp" }),
      backend: "cpu",
      data: { train: [new File([text], "trees.csv")] },
      autosave: { run: { id: "doomed", name: "doomed" }, everySeconds: 0 },
    });
    trainer.subscribe((event) => event.type === "saved" && console.info("auto", event.entry.run?.step));
    void trainer.train({ steps: 900_000_000 });
    const checkpoint = await trainer.checkpoint();
    void (async () => {
      for (;;) console.info("named", await wr.library.save("by hand", checkpoint));
    })();
  }, data.buffer.toString());
}

/** Loading verifies an entry's checksum. Resolves with the entries, and with what is wrong in those not yet `checked`. */
function inspect(page: Page, checked: string[]) {
  return page.evaluate(async (skipped) => {
    const entries = await wr.library.list();
    const fresh = entries.filter(({ id }) => !skipped.includes(id));
    const problems = await Promise.all(fresh.map(async ({ id }) => (await wr.library.load(id)).verify()));
    return { entries, problems: problems.flat() };
  }, checked);
}

test(`killed ${KILLS} times during saves, nothing acknowledged is lost or half written`, async ({ site }, info) => {
  test.slow();
  const profile = info.outputPath("profile");
  const acknowledged = { named: [] as string[], step: 0 };
  let checked: string[] = [];

  for (let kills = 0; kills <= KILLS; kills++) {
    const { page, kill } = await startBrowser(profile);
    try {
      await openBlank(page, site);
      const { entries, problems } = await inspect(page, kills < KILLS ? checked : []);
      checked = entries.map(({ id }) => id);
      const savedStep = entries.find(({ kind }) => kind === "auto")?.run?.step ?? 0;
      expect(problems).toEqual([]);
      expect(checked).toEqual(expect.arrayContaining(acknowledged.named));
      expect(savedStep).toBeGreaterThanOrEqual(acknowledged.step);

      if (kills === KILLS) {
        await openApp(page, site);
        await expect(page.getByText(`doomed was interrupted at step ${savedStep.toLocaleString("en")}`)).toBeVisible();
        await ui.button(page, "Continue").click();
        await ui.giveData(page, data);
        await ui.expectState(page, "Training");
        await ui.reachStep(page, savedStep + 1);
        return;
      }

      const namedBefore = acknowledged.named.length;
      const isSaving = new Promise<void>((resolve) => {
        page.on("console", (message) => {
          const [kind, value = ""] = message.text().split(" ");
          if (kind === "named") acknowledged.named.push(value);
          if (kind === "auto") acknowledged.step = Number(value);
          if (acknowledged.step > savedStep && acknowledged.named.length > namedBefore) resolve();
        });
      });
      await saveForEver(page);
      await isSaving;
      // A different moment in the cycle of saves each time.
      await new Promise((resolve) => setTimeout(resolve, kills * 3));
    } finally {
      await kill();
    }
  }
});
