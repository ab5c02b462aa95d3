// `npm run test:frameworks`: exports in Chromium, then has each real framework load the files.
// Usage: node tests/frameworks/run.mjs [--only PART,PART] [CORPUS]. docs/editing.md describes both.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "@playwright/test";
import { announce, fail, ROOT, run } from "../../scripts/lib/shell.mjs";
import { launchOptions } from "../browser/support/chromium.mjs";
import { FIXTURES, openBlank, serveSite } from "../browser/support/site.mjs";
import { pythonFor } from "./environments.mjs";
import { exportCase, exportEdits, exportImported, exportTrained, installSaver } from "./in-page.mjs";
import { exportForModels, exportToOwnFormat } from "./own-format.mjs";

const HERE = join(ROOT, "tests/frameworks");
const EXPORTS = join(ROOT, "test-results/frameworks");
const { values: options, positionals } = parseArgs({ options: { only: { type: "string" } }, allowPositionals: true });
const GIVEN = positionals[0] ?? process.env.WEIGHTROOM_CORPUS;
const CORPUS = resolve(GIVEN ?? join(ROOT, "../shared/corpus"));
const hasCorpus = existsSync(CORPUS);
if (GIVEN && !hasCorpus) fail(`There is no corpus at ${CORPUS}.`);
const NO_CORPUS = `WARNING: THE CORPUS WAS NOT CHECKED, only the fixtures. There is no ${CORPUS}; set WEIGHTROOM_CORPUS.`;

/** By the URL that each is served at. */
const roots = { "/fixtures/": FIXTURES, ...(hasCorpus && { "/corpus/": CORPUS }) };
/** Reference results for training, and data sets. */
const NOT_SOURCES = /(^|\/)(trained|tables|(library|run|origins)-v\d+)$/;
/** These are exported to every format, and compared with their expected.json. */
const EVERY_FORMAT = /\/(checkpoints|generated)\//;
const MODEL_FILE = /\.(pt|pth|pt2|keras|h5|onnx|safetensors)$/;

/** Each checkpoint below `root`: the files that a folder's expected.json lists, or else each model file by itself. */
function casesIn(url, root, source = root) {
  const folder = url + relative(root, source).replaceAll("\\", "/");
  if (NOT_SOURCES.test(folder)) return [];
  const listing = join(source, "expected.json");
  const expected = existsSync(listing) ? JSON.parse(readFileSync(listing, "utf8")) : {};
  if (Array.isArray(expected.files)) {
    return [{ folder, source, files: expected.files, hasAnswers: Boolean(expected.format && expected.variables) }];
  }
  return readdirSync(source, { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return casesIn(url, root, join(source, entry.name));
    return MODEL_FILE.test(entry.name) ? [{ folder, source, files: [entry.name], suffix: `-${entry.name}` }] : [];
  });
}

/** The cases that did not open or export. The others are still checked. */
const failures = [];

function save(name, files, about) {
  const folder = join(EXPORTS, name);
  mkdirSync(folder, { recursive: true });
  for (const [file, base64] of files) writeFileSync(join(folder, file), Buffer.from(base64, "base64"));
  writeFileSync(join(folder, "about.json"), JSON.stringify(about));
}

async function exportAll() {
  const site = await serveSite(roots);
  const browser = await chromium.launch(launchOptions({ webgpu: false }));
  try {
    const page = await browser.newPage();
    await page.exposeFunction("saveFiles", save);
    await openBlank(page, site);
    await page.evaluate(installSaver);
    for (const found of Object.entries(roots).flatMap(([url, root]) => casesIn(url, root))) {
      const inCase = (error) => failures.push(`${found.folder}: ${error.message.split("\n")[0]}`);
      if (found.hasAnswers && EVERY_FORMAT.test(found.folder))
        await page.evaluate(exportCase, found.folder).catch(inCase);
      await page.evaluate(exportToOwnFormat, found).catch(inCase);
    }
    await page.evaluate(exportForModels);
    await page.evaluate(exportEdits);
    await page.evaluate(exportTrained);
    await page.evaluate(exportImported);
  } finally {
    await browser.close();
    await site.close();
  }
}

const env = { ...process.env, EXPORTS, TF_CPP_MIN_LOG_LEVEL: "2" };

async function loadWith(framework, modules) {
  const python = await pythonFor(framework);
  announce(`Loading the exports with ${framework}`);
  run(python, ["-m", "unittest", ...modules], { cwd: HERE, env });
}

/** In the order in which they run. The three after the first load what it has written. */
const PARTS = {
  async export() {
    announce(`Exporting to ${EXPORTS}`);
    rmSync(EXPORTS, { recursive: true, force: true });
    await exportAll();
    for (const failure of failures) console.error(failure);
  },
  pytorch: () => loadWith("pytorch", ["with_pytorch", "with_pytorch_sources"]),
  tensorflow: () => loadWith("tensorflow", ["with_tensorflow", "with_keras", "with_tensorflow_sources"]),
  tfjs() {
    announce("Loading the exports with TensorFlow.js");
    if (!existsSync(join(HERE, "node_modules"))) run("npm", ["install"], { cwd: HERE });
    run("node", ["--test", "with-tfjs.mjs"], { cwd: HERE, env });
  },
  runs: () => run("node", [join(HERE, "run-exports.mjs")]),
  families: () => run("node", [join(HERE, "families.mjs")]),
  graphs: () => run("node", [join(HERE, "graphs/run.mjs")]),
  async modules() {
    announce("Running generated modules in PyTorch");
    run("cargo", ["test", "--workspace", "--test", "keras", "generated", "--", "--ignored"], {
      env: { ...process.env, TORCH_PYTHON: await pythonFor("pytorch") },
    });
  },
};

const chosen = options.only?.split(",") ?? Object.keys(PARTS);
const unknown = chosen.find((part) => !Object.hasOwn(PARTS, part));
if (unknown !== undefined) fail(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);
if (!hasCorpus) console.warn(NO_CORPUS);
for (const [name, part] of Object.entries(PARTS)) {
  if (chosen.includes(name)) await part();
}
if (!hasCorpus) console.warn(NO_CORPUS);
if (failures.length > 0) fail(`These could not be exported:\n${failures.join("\n")}`);
