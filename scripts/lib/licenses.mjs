// Writes dist/third-party-licenses.txt: the notices of the npm packages and crates whose code the site contains.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { WASM_TARGET } from "./setup.mjs";
import { DIST, fail, output, ROOT } from "./shell.mjs";

const PREAMBLE = `Weightroom contains the software below, under the licences that follow it.
MNIST is by Yann LeCun, Corinna Cortes and Christopher J. C. Burges.`;
const RULE = "=".repeat(100);

function npmPackages() {
  const sources = readdirSync(join(ROOT, "web"), { recursive: true }).filter((path) => /\.tsx?$/.test(path));
  const imports = sources.flatMap((path) => [
    ...readFileSync(join(ROOT, "web", path), "utf8").matchAll(/ from "((?:@[\w.-]+\/)?\w[\w.-]*)/g),
  ]);
  const names = new Set(imports.map(([, name]) => name));
  const found = [];
  for (const name of names) {
    const folder = join(ROOT, "node_modules", name);
    if (!existsSync(folder)) continue;
    const { version, license, dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    for (const dependency of Object.keys(dependencies)) names.add(dependency);
    found.push({ name, version, license, folder });
  }
  return found;
}

function crates() {
  const linked = ["--target", WASM_TARGET, "--edges", "normal,no-proc-macro", "--prefix", "none", "--all-features"];
  const tree = output("cargo", ["tree", "-p", "weightroom-viewer", "-p", "weightroom-trainer", ...linked]);
  const metadata = output("cargo", [
    "metadata",
    "--format-version",
    "1",
    "--all-features",
    "--filter-platform",
    WASM_TARGET,
  ]);
  if (!tree || !metadata) fail('Could not list the crates for their licences: run "cargo metadata" to see why.');
  const used = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  return JSON.parse(metadata)
    .packages.filter(({ name, version, source }) => source && used.has(`${name} v${version}`))
    .map(({ name, version, license, manifest_path }) => ({ name, version, license, folder: dirname(manifest_path) }));
}

export function buildLicenses() {
  const parts = [...npmPackages(), ...crates()];
  const usersOfText = new Map();
  for (const { name, folder } of parts) {
    const files = readdirSync(folder).filter((file) => /^(licen[sc]e|copying|notice)/i.test(file));
    for (const path of files.map((file) => join(folder, file)).filter((file) => statSync(file).isFile())) {
      const text = readFileSync(path, "utf8").replaceAll("\r", "").trim();
      usersOfText.set(text, [...(usersOfText.get(text) ?? []), name]);
    }
  }
  const list = parts.map(({ name, version, license }) => `${name} ${version}: ${license}`).join("\n");
  const texts = [...usersOfText].map(([text, names]) => `${RULE}\n${names.join(", ")}\n${RULE}\n\n${text}`);
  writeFileSync(join(DIST, "third-party-licenses.txt"), `${[PREAMBLE, list, ...texts].join("\n\n")}\n`);
}
