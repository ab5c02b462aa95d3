// Serves the built site as a plain static host would: under a sub-path, with no special headers.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../../../bin/server.mjs";
import { DIST, ROOT } from "../../../scripts/lib/shell.mjs";

export const FIXTURES = join(ROOT, "tests/fixtures");
const SITE_PATH = "/some/path/";

/**
 * `url` is the page, `requests` every path asked for so far. tests/fixtures is at /fixtures/.
 * @param {Record<string, string>} [mounts] More folders, by URL prefix.
 */
export async function serveSite(mounts = {}, dist = DIST) {
  if (!existsSync(join(dist, "weightroom.js"))) throw new Error(`There is no site in ${dist}: run "npm run build".`);
  /** @type {string[]} */
  const requests = [];
  const { origin, close } = await serve(
    { ...mounts, [SITE_PATH]: dist, "/fixtures/": FIXTURES, "/blank/": join(ROOT, "tests/browser/support/blank") },
    { onRequest: (path) => requests.push(path) },
  );
  return { origin, url: origin + SITE_PATH, requests, close };
}

/** Runs in the page. The globals are declared in globals.d.ts. */
async function installGlobals(moduleUrl) {
  const wr = await import(moduleUrl);
  const fixtureFile = async (folder, path) => {
    const base = folder.startsWith("/") ? folder : `/fixtures/${folder}`;
    const response = await fetch(`${base}/${path}`.split("/").map(encodeURIComponent).join("/"));
    if (!response.ok) throw new Error(`There is no fixture ${folder}/${path}`);
    return new File([await response.blob()], path);
  };
  const expectedOf = async (folder) => JSON.parse(await (await fixtureFile(folder, "expected.json")).text());
  const caseFiles = async (folder) =>
    Promise.all((await expectedOf(folder)).files.map((path) => fixtureFile(folder, path)));
  const openOne = async (files) => {
    const { checkpoints, problems } = await wr.open(files);
    if (!checkpoints[0]) throw new Error(`Did not open: ${problems.map(({ message }) => message).join("; ")}`);
    return checkpoints[0];
  };
  Object.assign(globalThis, {
    wr,
    fixtureFile,
    expectedOf,
    caseFiles,
    openOne,
    openCase: async (folder) => openOne(await caseFiles(folder)),
    floats: async (checkpoint, name) => new Float32Array((await checkpoint.read(name)).slice().buffer),
    sha256: async (bytes) => {
      const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
      return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
    },
    failureOf: (promise) =>
      promise.then(
        () => Promise.reject(new Error("Expected a rejection")),
        ({ code, message }) => ({ code, message }),
      ),
  });
}

/**
 * Gives the page that is showing the module as `wr`, and the helpers of globals.d.ts.
 * @param {import("@playwright/test").Page} page
 * @param {{ url: string }} site
 */
export async function installModule(page, site) {
  await page.evaluate(installGlobals, `${site.url}weightroom.js`);
}

/**
 * Goes to an empty page of the site's origin, with the module installed. Call it again to reload.
 * @param {import("@playwright/test").Page} page
 * @param {{ origin: string, url: string }} site
 */
export async function openBlank(page, site) {
  await page.goto(`${site.origin}/blank/`);
  await installModule(page, site);
}
