import { existsSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vite";
import { commandBundle } from "./scripts/lib/command-plugin.ts";
import { DIST } from "./scripts/lib/shell.mjs";
import { contentSecurityPolicy, pendingModules, recognisableWorkers, releaseList } from "./scripts/lib/site-plugins.ts";

export default defineConfig({
  base: "./",
  publicDir: false,
  plugins: [contentSecurityPolicy(), pendingModules(), recognisableWorkers(), releaseList(), commandBundle()],
  worker: {
    format: "es",
    plugins: () => [pendingModules()],
    rolldownOptions: {
      output: {
        // One file each, which another project's bundler can wrap in any format.
        codeSplitting: false,
        // The workers' sources are called index.ts.
        entryFileNames: ({ facadeModuleId: path }) => `assets/${path?.split(/[/\\]/).at(-3)}-worker-[hash].js`,
      },
    },
  },
  build: {
    outDir: DIST,
    // A folder is emptied only if it holds an earlier build.
    emptyOutDir: existsSync(join(DIST, "weightroom.js")),
    target: "es2023",
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    modulePreload: false,
    reportCompressedSize: false,
    rolldownOptions: {
      // One build for both, so that the page and weightroom.js share one instance of the module.
      input: { page: "index.html", weightroom: "web/api/index.ts", "service-worker": "web/offline/service-worker.ts" },
      preserveEntrySignatures: "exports-only",
      output: { entryFileNames: ({ name }) => (name === "page" ? "assets/[name]-[hash].js" : "[name].js") },
    },
  },
});
