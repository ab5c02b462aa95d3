// Finds Chromium and says how to start it, for the tests and the benchmarks.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome.exe"];
const ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const inFolders = (name) => folders.map((folder) => join(folder, name));
  const chosen = process.env.CHROMIUM;
  const candidates = chosen ? [chosen, ...inFolders(chosen)] : [...NAMES.flatMap(inFolders), ON_MACOS];
  const found = candidates.find((path) => existsSync(path));
  if (found) return found;
  throw new Error("The browser tests need Chromium or Chrome: put it on PATH, or set CHROMIUM to its full path.");
}

/** Without a GPU, `webgpu` gives a software adapter. Turn it off to test a browser that has none. */
export function launchOptions({ webgpu = true } = {}) {
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return { executablePath: findChromium(), args: webgpu ? ["--enable-unsafe-webgpu", ...quiet] : quiet };
}
