// `npm run test:frameworks`: exports in Chromium, then has each real framework load the files.
// Usage: node tests/frameworks/run.mjs [CORPUS], where each folder of CORPUS is a case with an expected.json.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { chromium } from "@playwright/test";
import { announce, ROOT, run } from "../../scripts/lib/shell.mjs";
import { launchOptions } from "../browser/support/chromium.mjs";
import { FIXTURES, openBlank, serveSite } from "../browser/support/site.mjs";
import { pythonFor } from "./environments.mjs";
import { exportCase, exportEdits, exportImported, exportTrained, installSaver } from "./in-page.mjs";

const HERE = join(ROOT, "tests/frameworks");
const EXPORTS = join(ROOT, "test-results/frameworks");
const SHARED = join(ROOT, "../shared/corpus/generated");
const corpora = [join(FIXTURES, "checkpoints"), resolve(process.argv[2] ?? SHARED)];
if (!process.argv[2] && !existsSync(SHARED))
  console.log(`There is no ${corpora.pop()}, so only the fixtures are used.`);

function save(name, files, about) {
  const folder = join(EXPORTS, name);
  mkdirSync(folder, { recursive: true });
  for (const [file, base64] of files) writeFileSync(join(folder, file), Buffer.from(base64, "base64"));
  writeFileSync(join(folder, "about.json"), JSON.stringify(about));
}

async function exportAll() {
  const site = await serveSite(Object.fromEntries(corpora.map((folder, at) => [`/corpus-${at}/`, folder])));
  const browser = await chromium.launch(launchOptions({ webgpu: false }));
  try {
    const page = await browser.newPage();
    await page.exposeFunction("saveFiles", save);
    await openBlank(page, site);
    await page.evaluate(installSaver);
    for (const [at, corpus] of corpora.entries()) {
      const cases = readdirSync(corpus).filter((name) => existsSync(join(corpus, name, "expected.json")));
      for (const name of cases) await page.evaluate(exportCase, `/corpus-${at}/${name}`);
    }
    await page.evaluate(exportEdits);
    await page.evaluate(exportTrained);
    await page.evaluate(exportImported);
  } finally {
    await browser.close();
    await site.close();
  }
}

const pythons = { tensorflow: await pythonFor("tensorflow"), pytorch: await pythonFor("pytorch") };
announce(`Exporting to ${EXPORTS}`);
rmSync(EXPORTS, { recursive: true, force: true });
await exportAll();
const env = { ...process.env, EXPORTS, TF_CPP_MIN_LOG_LEVEL: "2" };
for (const [framework, python] of Object.entries({ ...pythons, keras: pythons.tensorflow })) {
  announce(`Loading them with ${framework}`);
  run(python, ["-m", "unittest", `with_${framework}`], { cwd: HERE, env });
}
announce("Loading them with TensorFlow.js");
if (!existsSync(join(HERE, "node_modules"))) run("npm", ["install"], { cwd: HERE });
run("node", ["--test", "with-tfjs.mjs"], { cwd: HERE, env });
