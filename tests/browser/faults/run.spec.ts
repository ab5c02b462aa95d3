// What can go wrong in a run on the CPU: its numbers, its storage, its worker, and a second tab.
import { downloadBy, expect, openApp, test } from "../support";
import * as ui from "../train-ui/driver";
import { table } from "../train-ui/tables";
import { patchWorkers, trainingWorker } from "./workers";

// Its cache would count against the quota, and would serve the workers unpatched.
test.use({ serviceWorkers: "block" });

test("a loss that is not finite stops training, keeps the good saves and suggests a lower rate", async ({ app }) => {
  await ui.createRun(app, { model: "MLP", data: table() });
  await app.getByLabel("Optimizer").selectOption("SGD");
  await ui.train(app, 40);
  const good = await ui.hashesOfRun(app);

  await ui.setField(app, "Learning rate", 1e30);
  await ui.button(app, "Start").click();
  await expect(ui.trainTab(app).getByRole("alert").first()).toContainText(/lower/i);
  await ui.expectState(app, "Paused");
  expect(await ui.hashesOfRun(app)).toEqual(good);
  const saves = await app.evaluate(async () => {
    const check = async ({ id, run }: { id: string; run?: { step: number } }) => ({
      step: run?.step,
      problems: await (await wr.library.load(id)).verify(),
    });
    return Promise.all((await wr.library.list()).map(check));
  });
  expect(saves[0]?.step).toBe(40);
  expect(saves.flatMap(({ problems }) => problems)).toEqual([]);

  await ui.button(app, "Lower the rate to 0.1 and resume").click();
  await ui.reachStep(app, 80);
  await ui.expectState(app, "Ready");
  expect((await ui.score(app)).accuracy).toBe(100);
});

test("weights that explode but stay finite are not saved, and the page offers the way back", async ({ app }) => {
  await ui.createRun(app, { data: table({ signal: 0.5 }) });
  await app.getByLabel("Optimizer").selectOption("SGD");
  await ui.train(app, 40);
  const { loss } = await ui.score(app);
  await ui.setField(app, "Learning rate", 1e9);
  await ui.train(app, 40);
  expect(await app.evaluate(async () => (await wr.library.list())[0].run?.step)).toBe(40);

  await ui.button(app, "Go back to step 40, at a rate of 0.1").click();
  await expect(app.getByLabel("Learning rate")).toHaveValue("0.1");
  await ui.reachStep(app, 80);
  await ui.expectState(app, "Ready");
  expect((await ui.score(app)).loss).toBeLessThan(loss * 1.2);
});

test("when storage is full, older saves survive, training goes on and a download is offered", async ({ app, site }) => {
  const devtools = await app.context().newCDPSession(app);
  // Room for two saves of this model with Adam's state, and not for three.
  await devtools.send("Storage.overrideQuotaForOrigin", { origin: site.origin, quotaSize: 3_000_000 });
  await ui.createRun(app, { model: "MLP" });
  await app.getByLabel("Save automatically").uncheck();
  await ui.train(app, 10);
  const older = await ui.hashesOfRun(app);
  await ui.saveAs(app, "older");

  await app.getByLabel("Save automatically").check();
  await ui.train(app, 50);
  const alert = ui.trainTab(app).getByRole("alert");
  await expect(alert).toContainText(/full/i);
  const rescued = await ui.hashesOf(app, await downloadBy(ui.button(alert, "Download the model")));
  expect(rescued).toEqual(await ui.hashesOfRun(app));
  expect(rescued["fc1.weight"]).not.toBe(older["fc1.weight"]);

  await app.getByRole("button", { name: "Actions for older" }).click();
  expect(await ui.hashesOf(app, await downloadBy(app.getByRole("menuitem", { name: "Download" })))).toEqual(older);
});

test("with no IndexedDB, a model still trains and can be downloaded", async ({ app, site }) => {
  const removeIndexedDb = () => void Object.defineProperty(self, "indexedDB", { value: undefined });
  await app.addInitScript(removeIndexedDb);
  await patchWorkers(app, removeIndexedDb);
  await openApp(app, site);
  await ui.createRun(app, { model: "MLP", data: table() });
  await ui.train(app, 100);
  expect((await ui.score(app)).accuracy).toBe(100);
  const alert = ui.trainTab(app).getByRole("alert");
  await expect(alert).toContainText("not being saved");
  const rescued = await ui.hashesOf(app, await downloadBy(ui.button(alert, "Download the model")));
  expect(rescued).toEqual(await ui.hashesOfRun(app));
});

test("after a trap, a new worker goes on to the same bits, and the page says so", async ({ app }) => {
  await ui.createRun(app, { data: table() });
  const start = await ui.downloadRun(app);
  await ui.trainEndlessly(app);
  await ui.reachStep(app, 100);
  await (await trainingWorker(app)).evaluate(() => {
    // A module whose only function is `unreachable`, called from the clock that the engine reads as it trains.
    const hex = "0061736d01000000 010401600000 03020100 070501016600 00 0a0501030000 0b".replaceAll(" ", "");
    const bytes = Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
    const trap = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.f as () => number;
    performance.now = Date.now = trap;
  });
  await expect(ui.trainTab(app).getByText(/went on from step \d+ in a new worker, on the CPU/)).toBeVisible();
  await ui.reachStep(app, (await ui.figure(app, "Step")) + 1);
  const steps = await ui.pause(app);

  const undisturbed = await app.evaluate(
    async ([saved, text, amount]) => {
      const from = await openOne([new File([saved], "start.safetensors")]);
      const trainer = await wr.createTrainer({ from, data: { train: [new File([text], "trees.csv")] }, devEvery: 0 });
      await trainer.train({ steps: amount });
      return sha256(await (await trainer.checkpoint()).read("fc1.weight"));
    },
    [new Uint8Array(start.buffer), table().buffer.toString(), steps] as const,
  );
  expect((await ui.hashesOfRun(app))["fc1.weight"]).toBe(undisturbed);
});

test("a run has one owner: a second tab is offered a copy, and the run once the first closes", async ({
  app,
  site,
}) => {
  await ui.createRun(app);
  await ui.train(app, 20);
  const other = await app.context().newPage();
  await openApp(other, site);
  await other.getByRole("tab", { name: "Train" }).click();
  await ui.button(other, "Carry on with softmax").click();
  await expect(ui.trainTab(other).getByRole("alert")).toContainText("another tab");
  await ui.button(other, "Train a copy").click();
  await ui.train(other, 15);
  await expect(ui.region(app, "In this browser")).toContainText(/softmax copy.*step 35/);

  await ui.fromMenu(ui.button(app, "More for this run"), "Close");
  await expect.poll(() => app.workers().length).toBeLessThan(3);
  await ui.button(other, "New run").click();
  await ui.button(other, "Carry on with softmax").click();
  await expect(ui.header(other).getByRole("heading")).toHaveText("softmax");
  expect(await ui.figure(other, "Step")).toBe(20);
});
