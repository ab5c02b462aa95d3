// Installs what can be installed, and names in one sentence what cannot.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { announce, fail, output, ROOT, run } from "./shell.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";
const OLDEST_NODE = "20.19";
const OLDEST_RUST = "1.95";

const isOlder = (version, oldest) => version.localeCompare(oldest, "en", { numeric: true }) < 0;
const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), "utf8"));

function packagesAreInstalled() {
  return Object.entries(readJson("package-lock.json").packages).every(([folder, { version, optional }]) => {
    const manifest = join(folder, "package.json");
    return optional || (existsSync(join(ROOT, manifest)) && readJson(manifest).version === version);
  });
}

export function needPackages() {
  if (isOlder(process.versions.node, OLDEST_NODE)) {
    fail(
      `Weightroom needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}: see https://nodejs.org.`,
    );
  }
  if (packagesAreInstalled()) return;
  announce("Installing npm packages");
  run("npm", ["ci", "--include=dev", "--ignore-scripts"], { stdio: ["ignore", 2, 2] });
}

/** Returns the compiler's version. */
export function needRust() {
  const version = output("cargo", ["--version"]) && output("rustc", ["--version"])?.split(" ")[1];
  if (!version) fail("Weightroom is built with Rust, and cargo is not on PATH: install it from https://rustup.rs.");
  if (isOlder(version, OLDEST_RUST)) {
    fail(`Weightroom needs Rust ${OLDEST_RUST} or newer, and this is ${version}: run "rustup update".`);
  }
  const hasTarget = () => existsSync(output("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]) ?? "");
  if (!hasTarget()) {
    announce("Adding Rust's WebAssembly target");
    output("rustup", ["target", "add", WASM_TARGET]);
    if (!hasTarget()) fail(`Rust's WebAssembly target is missing, and "rustup target add ${WASM_TARGET}" failed.`);
  }
  return version;
}
