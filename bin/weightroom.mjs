#!/usr/bin/env node
// The `weightroom` command: serves the built site on loopback.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { CONTENT_SECURITY_POLICY, ISOLATION_HEADERS } from "./policy.mjs";
import { serve } from "./server.mjs";

const DEFAULT_PORT = 7390;
const HELP = `Usage: weightroom [--port PORT]

Serves Weightroom at http://127.0.0.1:${DEFAULT_PORT}/, to this machine only.

  -p, --port PORT   Use another port. The browser keeps a separate library for each port.
  -v, --version     Print the version.
  -h, --help        Print this.`;

function fail(message, status = 1) {
  console.error(`weightroom: ${message}`);
  process.exit(status);
}

function readOptions() {
  const options = {
    port: { type: "string", short: "p", default: String(DEFAULT_PORT) },
    version: { type: "boolean", short: "v" },
    help: { type: "boolean", short: "h" },
  };
  try {
    return parseArgs({ options }).values;
  } catch (error) {
    return fail(`${error.message}\n\n${HELP}`, 2);
  }
}

async function start(site, portText) {
  const port = Number(portText);
  if (!/^\d+$/.test(portText) || port < 1 || port > 65535) {
    fail(`--port takes a number from 1 to 65535, not "${portText}".`, 2);
  }
  if (!existsSync(join(site, "index.html"))) fail(`there is no built site in ${site}. Run "npm run build" first.`);
  const headers = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    ...ISOLATION_HEADERS,
  };
  try {
    const { origin } = await serve({ "/": site }, { port, headers });
    console.log(`Weightroom is at ${origin}/ (Ctrl+C stops it)`);
  } catch (error) {
    if (error.code !== "EADDRINUSE") fail(`cannot listen on port ${port} (${error.code}). Choose another with --port.`);
    fail(
      `port ${port} is already in use. If that is Weightroom, open http://127.0.0.1:${port}/. Otherwise stop the other ` +
        "program, or pass --port; checkpoints saved in the browser belong to one port and do not show under another.",
    );
  }
}

const root = fileURLToPath(new URL("..", import.meta.url));
const { port, version, help } = readOptions();
if (help) console.log(HELP);
else if (version) console.log(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version);
else await start(process.env.WEIGHTROOM_DIST ?? join(root, "dist"), port);
