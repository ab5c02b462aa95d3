// `npm run types [HALF...]`: writes web/api/<half>/generated.ts from the Rust types. With --check, only compares.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail, ROOT } from "./lib/shell.mjs";

const HALVES = ["checkpoint", "trainer"];
const HEADER = "// Generated from the Rust types by `npm run types`. Edit those, not this.\n\n";
const BIOME = join(ROOT, "node_modules/@biomejs/biome/bin/biome");

const options = process.argv.slice(2);
const named = HALVES.filter((half) => options.includes(half));
const piped = { cwd: ROOT, encoding: "utf8", stdio: ["pipe", "pipe", "inherit"] };

for (const half of named.length > 0 ? named : HALVES) {
  const path = `web/api/${half}/generated.ts`;
  const input = HEADER + execFileSync("cargo", ["run", "--quiet", "-p", "weightroom-types", "--", half], piped);
  const text = execFileSync(process.execPath, [BIOME, "format", `--stdin-file-path=${path}`], { ...piped, input });
  if (!options.includes("--check")) writeFileSync(join(ROOT, path), text);
  else if (readFileSync(join(ROOT, path), "utf8") !== text) fail(`${path} is out of date. Run "npm run types".`);
}
