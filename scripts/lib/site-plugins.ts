// What the site needs from Vite besides bundling: its policy, and the service worker's list of files.
import { createHash } from "node:crypto";
import type { Plugin } from "vite";
import { CONTENT_SECURITY_POLICY } from "../../bin/policy.mjs";
import type { Release } from "../../web/offline/release.ts";

const SERVICE_WORKER = "service-worker.js";
const ON_DEMAND = /^assets\/(trainer|inspector)[-_]|^assets\/links-worker-|\.idx-[\w-]+\.bin$/;
const LARGE_SAMPLE = /\.pt$|^assets\/ckpt-/;

export function contentSecurityPolicy(): Plugin {
  const tag = `<meta http-equiv="Content-Security-Policy" content="${CONTENT_SECURITY_POLICY}" />`;
  return {
    name: "weightroom:content-security-policy",
    apply: "build",
    transformIndexHtml: (html) => html.replace(/<meta charset.*/, (charset) => `${charset}\n    ${tag}`),
  };
}

/** Stands in for the wasm modules that `npm start` has yet to build. The URL of each is empty. */
export function pendingModules(): Plugin {
  const folders = (process.env.VITE_PENDING || "").split(",").map((name) => `/generated/${name}/`);
  const stub = "\0pending-module";
  return {
    name: "weightroom:pending-modules",
    enforce: "pre",
    resolveId: (source) => (folders.some((folder) => source.includes(folder)) ? stub : undefined),
    load: (id) => (id === stub ? 'export default "";' : undefined),
  };
}

/**
 * Vite writes a worker's URL in a form that the next bundler takes for a plain file, and copies without the wasm and
 * data that it refers to. This restores the form that bundlers know. Delete it when Vite keeps that form itself.
 */
export function recognisableWorkers(): Plugin {
  const nested = /new URL\(new URL\(.([\w-]+-worker-[\w-]+\.js).,import\.meta\.url\)\.href,..\+import\.meta\.url\)/g;
  return {
    name: "weightroom:recognisable-workers",
    enforce: "post",
    generateBundle(_, bundle) {
      for (const file of Object.values(bundle)) {
        if (file.type === "chunk") file.code = file.code.replace(nested, 'new URL("./$1",import.meta.url)');
      }
    },
  };
}

export function releaseList(): Plugin {
  return {
    name: "weightroom:release-list",
    enforce: "post",
    generateBundle(_, bundle) {
      const files = Object.values(bundle).filter(({ fileName }) => fileName !== SERVICE_WORKER);
      files.sort((a, b) => a.fileName.localeCompare(b.fileName, "en"));
      const worker = bundle[SERVICE_WORKER];
      const page = files.find((file) => file.type === "chunk" && file.isEntry && file.name === "page");
      if (worker?.type !== "chunk" || worker.imports.length > 0 || !page) {
        return this.error("The site needs a page script, and a service worker that imports nothing.");
      }
      const hash = createHash("sha256");
      for (const file of files) hash.update(file.fileName).update(file.type === "chunk" ? file.code : file.source);
      const paths = files.map(({ fileName }) => fileName);
      const extras = files
        .filter((file) => (file.type === "chunk" ? file.isDynamicEntry : LARGE_SAMPLE.test(file.fileName)))
        .map(({ fileName }) => fileName);
      const release: Release = {
        id: hash.digest("hex").slice(0, 16),
        pageScript: page.fileName,
        shell: paths.filter((path) => !ON_DEMAND.test(path) && !extras.includes(path)),
        extras,
        onDemand: paths.filter((path) => ON_DEMAND.test(path)),
      };
      worker.code = `const RELEASE = ${JSON.stringify(release)};\n${worker.code}`;
    },
  };
}
