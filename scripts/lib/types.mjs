// Writes dist/weightroom.d.ts, and under dist/types the declarations that it reaches.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix } from "node:path";
import { DIST, fail, ROOT, runTool } from "./shell.mjs";

const RELATIVE_IMPORT = /((?:from |import\()")(\.[^"]*)"/g;

export function buildTypes() {
  const emitted = mkdtempSync(join(tmpdir(), "weightroom-types-"));
  runTool("tsc", ["-p", "tsconfig.types.json", "--outDir", emitted]);
  // The wasm bindings come with declarations, which tsc does not copy.
  const find = (module) => [emitted, join(ROOT, "web")].map((root) => join(root, `${module}.d.ts`)).find(existsSync);

  const modules = new Set(["api/index"]);
  for (const module of modules) {
    // Node's module resolution wants whole file names.
    const text = readFileSync(find(module), "utf8").replace(RELATIVE_IMPORT, (_, opening, specifier) => {
      const candidates = [specifier.replace(/\.js$/, ""), `${specifier}/index`];
      const file = candidates.find((candidate) => find(posix.join(posix.dirname(module), candidate)));
      if (!file) fail(`web/${module}.ts imports ${specifier}, which has no declarations.`);
      modules.add(posix.join(posix.dirname(module), file));
      return `${opening}${file}.js"`;
    });
    const path = join(DIST, "types", `${module}.d.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  writeFileSync(join(DIST, "weightroom.d.ts"), 'export * from "./types/api/index.js";\n');
  rmSync(emitted, { recursive: true });
}
