// Builds the `weightroom` command for Node, into the site's folder, so that the two share one viewer.
import { join } from "node:path";
import { build, defaultServerConditions, type Plugin } from "vite";

export function commandBundle(): Plugin {
  return {
    name: "weightroom:command",
    apply: "build",
    async writeBundle({ dir = "" }, bundle) {
      const viewer = Object.keys(bundle).find((path) => /^assets\/viewer_bg-.*\.wasm$/.test(path));
      if (!viewer) return this.error("The command needs the site's viewer.");
      await build({
        configFile: false,
        logLevel: "warn",
        publicDir: false,
        define: { VIEWER_PATH: JSON.stringify(`../${viewer}`) },
        // The condition picks `#platform` in package.json.
        ssr: { noExternal: true, resolve: { conditions: ["weightroom-command", ...defaultServerConditions] } },
        build: {
          ssr: true,
          target: "node20",
          outDir: join(dir, "command"),
          emptyOutDir: true,
          rolldownOptions: {
            input: { main: "command/main.ts", worker: "command/worker/index.ts", fetcher: "command/worker/fetcher.ts" },
            output: { entryFileNames: "[name].mjs", chunkFileNames: "[name]-[hash].mjs" },
          },
        },
      });
    },
  };
}
