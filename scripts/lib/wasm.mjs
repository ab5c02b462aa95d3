// Compiles a crate to WebAssembly and writes its bindings to web/generated/<name>.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { needRust, WASM_TARGET } from "./setup.mjs";
import { GENERATED, isFresh, output, ROOT, run, unlessFresh } from "./shell.mjs";

const MODULES = {
  viewer: { crate: "viewer", profile: "viewer", flags: [] },
  "trainer-cpu": { crate: "trainer", profile: "release", flags: [] },
  // Naming the trainer too gives their shared crates the same features, so that cargo does not compile those again.
  inspector: { crate: "inspector", profile: "release", flags: ["-p", "weightroom-trainer"] },
  "trainer-gpu": { crate: "trainer", profile: "release", flags: ["--features", "webgpu"] },
};

const SHARED_INPUTS = ["Cargo.toml", "Cargo.lock", ".cargo/config.toml", "scripts/lib/wasm.mjs"];

/** The crate's folder and those of the workspace crates that it depends on. */
function crateFolders(crate, found = new Set()) {
  const folder = join("crate", crate);
  if (found.has(folder)) return found;
  found.add(folder);
  const manifest = readFileSync(join(ROOT, folder, "Cargo.toml"), "utf8");
  for (const [, dependency] of manifest.matchAll(/^weightroom-([\w-]+)/gm)) crateFolders(dependency, found);
  return found;
}

function sourceFiles(crate) {
  return [...crateFolders(crate, crateFolders("bindgen"))].flatMap((folder) => [
    join(folder, "Cargo.toml"),
    ...readdirSync(join(ROOT, folder, "src"), { recursive: true })
      .map((path) => join(folder, "src", path))
      .filter((path) => statSync(join(ROOT, path)).isFile())
      .sort(),
  ]);
}

function bind(input, folder, name) {
  const prebuilt = process.env.WEIGHTROOM_BINDGEN;
  if (prebuilt) run(prebuilt, [input, folder, name]);
  else run("cargo", ["run", "-p", "weightroom-bindgen", "--", input, folder, name]);
}

const stampFile = (name) => join(GENERATED, name, ".stamp");

function inputsOf(name) {
  const paths = [...SHARED_INPUTS, ...sourceFiles(MODULES[name].crate)];
  const contents = paths.flatMap((path) => [path, readFileSync(join(ROOT, path))]);
  return [needRust(), process.env.WEIGHTROOM_KEEP_NAMES ?? "", ...contents];
}

export const wasmIsFresh = (name) => isFresh(stampFile(name), inputsOf(name));

/** Both trainers write one file name, so cargo alone would link each of them again on every build. */
export function buildWasm(name) {
  const { crate, profile, flags } = MODULES[name];
  return unlessFresh(stampFile(name), inputsOf(name), () => {
    run("cargo", ["build", "--profile", profile, "--target", WASM_TARGET, "-p", `weightroom-${crate}`, ...flags]);
    const target = JSON.parse(output("cargo", ["metadata", "--no-deps", "--format-version", "1"])).target_directory;
    bind(join(target, WASM_TARGET, profile, `weightroom_${crate}.wasm`), join(GENERATED, name), name);
  });
}
