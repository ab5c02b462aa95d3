#!/usr/bin/env node
// @ts-check
// Starts the `weightroom` command, which is built from command/ together with the site.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const site = resolve(process.env.WEIGHTROOM_DIST ?? join(root, "dist"));
const script = join(site, "command/main.mjs");
if (!existsSync(script)) {
  console.error(`weightroom: there is no built site in ${site}. Run "npm run build" first.`);
  process.exit(1);
}
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
/** @type {typeof import("../command/main.ts")} */
const { main } = await import(pathToFileURL(script).href);
await main(process.argv.slice(2), { site, version });
