// What the page's curves, dev evaluations and autosaves cost, against the same preset trained through the bare module.
import { withBlankPage } from "./runs.mjs";
import { takeTurns } from "./sides.mjs";

/** Each preset's name in the page, and the epochs of a turn: whole ones, as the page trains, and some seconds' worth. */
const PRESETS = {
  softmax: ["Softmax", 20],
  mlp: ["MLP", 5],
  cnn: ["CNN", 1],
  convnet: ["ConvNet", 1],
  best: ["Best", 1],
};

/** Runs in the page. Presses Start, and resolves with the seconds until the run is ready again. */
function timeRun(start) {
  const status = start.closest("[aria-label=Run]").querySelector("[role=status]");
  const began = performance.now();
  let hasTrained = false;
  return new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      hasTrained ||= status.textContent === "Training";
      if (!hasTrained || status.textContent !== "Ready") return;
      observer.disconnect();
      resolve((performance.now() - began) / 1000);
    });
    observer.observe(status, { childList: true, characterData: true, subtree: true });
    start.click();
  });
}

async function pageSide(page, site, title) {
  await page.goto(site.url);
  await page.getByRole("tab", { name: "Train" }).click();
  await page.getByRole("radio", { name: new RegExp(`^${title}`, "i") }).check();
  await page.getByRole("radio", { name: "CPU", exact: true }).check();
  await page.getByRole("button", { name: "Create the model" }).click();
  const header = page.getByRole("region", { name: "Run", exact: true });
  await header.getByLabel("Unit").selectOption("steps");
  return {
    async time(steps) {
      await header.getByLabel("Train for", { exact: true }).fill(String(steps));
      await header.getByLabel("Train for", { exact: true }).blur();
      const seconds = await header.getByRole("button", { name: "Start", exact: true }).evaluate(timeRun);
      // The page scores the test set once a run ends, which must not slow the other side's turn.
      await page.waitForTimeout(300 + seconds * 200);
      return seconds;
    },
  };
}

async function bareSide(page, model) {
  const create = (model) => wr.createTrainer({ model, backend: "cpu", ...wr.presetPlan(model).settings });
  const trainer = await page.evaluateHandle(create, model);
  const train = async (trainer, steps) => {
    const began = performance.now();
    await trainer.train({ steps });
    return (performance.now() - began) / 1000;
  };
  const stepsPerEpoch = await trainer.evaluate(({ status }) => status.stepsPerEpoch);
  return { stepsPerEpoch, time: (steps) => trainer.evaluate(train, steps) };
}

export async function pageOverhead() {
  const rows = {};
  for (const [preset, [title, epochs]] of Object.entries(PRESETS)) {
    await withBlankPage(async (blank, site, browser) => {
      const page = await browser.newPage({ viewport: blank.viewportSize() });
      const sides = [await bareSide(blank, preset), await pageSide(page, site, title)];
      // The two sides differ by less than a machine drifts, so this takes more rounds than the other comparisons.
      const turns = { fixedSteps: epochs * sides[0].stepsPerEpoch, roundCount: 15 };
      const [, { ratio }] = await takeTurns(sides, 0, turns);
      rows[preset] = { "share of the bare rate": Number((1 / ratio).toFixed(2)) };
    });
  }
  console.table(rows);
}
