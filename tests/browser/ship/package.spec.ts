// The tarball, installed in another project as a user would.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { build, createServer } from "vite";
import { serve } from "../../../bin/server.mjs";
import { DIST, ROOT } from "../../../scripts/lib/shell.mjs";
import { expect, FIXTURES, installModule, test } from "../support";
import { fixture, whileServing } from "../support/command";
import { openFixture, rowOf } from "../support/workspace";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
let scratch: string;
let project: string;
let command: string;

test.beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), "weightroom-package-"));
  // Packed from a copy without the `prepare` hook, which would build the site again under the other tests.
  const source = join(scratch, "source");
  cpSync(DIST, join(source, "dist"), { recursive: true });
  cpSync(join(ROOT, "bin"), join(source, "bin"), { recursive: true });
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_")));
  const npm = (cwd: string, ...args: string[]) =>
    execFileSync("npm", args, { cwd, env, encoding: "utf8", stdio: "pipe" });
  const tarball = join(source, npm(source, "pack").trim());

  project = join(scratch, "project");
  cpSync(join(FIXTURES, "vite-project"), project, { recursive: true });
  npm(project, "install", "--offline", "--no-audit", tarball);
  command = join(project, "node_modules/.bin/weightroom");
});

test.afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const env = { ...process.env, WEIGHTROOM_DIST: undefined };
const runCommand = (...args: string[]) => spawnSync(command, args, { encoding: "utf8", env });

test("the command explains itself, and refuses what it does not know", () => {
  expect(runCommand("--version").stdout.trim()).toBe(manifest.version);
  expect(runCommand("--help").stdout).toContain("--port");
  expect(runCommand("--port", "eighty")).toMatchObject({ status: 2, stderr: expect.stringContaining("1 to 65535") });
  expect(runCommand("--host")).toMatchObject({ status: 2, stderr: expect.stringContaining("Usage") });
});

test("the command fails on a port that is taken, and on a free one serves a page that opens and trains", async ({
  page,
}) => {
  const holder = await serve({});
  const { port } = new URL(holder.origin);
  expect(runCommand("--port", port)).toMatchObject({ status: 1, stderr: expect.stringContaining("already in use") });
  await holder.close();

  const server = spawn(command, ["--port", port], { env });
  try {
    const url = `http://127.0.0.1:${port}/`;
    expect(String(await once(server.stdout, "data"))).toContain(url);
    expect((await fetch(`${url}..%2fpackage.json`)).status).toBe(404);
    expect((await page.goto(url))?.headers()["content-security-policy"]).toContain("default-src 'self'");
    await openFixture(page, "tf1-adam");
    await expect(rowOf(page, "weights/W1")).toBeVisible();
    await installModule(page, { url });
    const accuracy = await page.evaluate(async () => {
      const trainer = await wr.createTrainer({ model: "softmax", backend: "cpu" });
      await trainer.train({ steps: 200 });
      return (await trainer.evaluate("test")).accuracy;
    });
    expect(accuracy).toBeGreaterThan(0.7);
  } finally {
    server.kill();
  }
});

test("the installed command lists, checks, exports, compares and serves a checkpoint", async ({ page }) => {
  const source = fixture("safetensors-sharded");
  const exported = join(scratch, "exported.pt");
  expect(runCommand("ls", source).stdout).toContain("layers.0.norm.weight");
  expect(runCommand("check", source)).toMatchObject({ status: 0 });
  expect(runCommand("export", source, "-o", exported)).toMatchObject({ status: 0 });
  expect(runCommand("diff", source, exported).stdout).toMatch(/^\d+ same\n$/);
  const look = async (address: URL) => {
    await page.goto(address.href);
    await expect(rowOf(page, "layers.0.norm.weight")).toBeVisible();
  };
  await whileServing([source], look, command);
});

async function expectProjectToWork(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await expect(page.locator("output")).toHaveText("step 5: fc1.weight, fc1.bias");
}

test("another Vite project type-checks against the module, and bundles it", async ({ page }) => {
  const types = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["-p", project], { encoding: "utf8" });
  expect(types).toMatchObject({ status: 0, stdout: "" });
  await build({ root: project, configFile: false, logLevel: "error" });
  const server = await serve({ "/": join(project, "dist") });
  await expectProjectToWork(page, server.origin).finally(server.close);
});

test("another Vite project's dev server finds the module's workers and data", async ({ page }) => {
  const options = { host: "127.0.0.1", port: 0 };
  const server = await createServer({ root: project, configFile: false, logLevel: "error", server: options });
  await server.listen();
  await expectProjectToWork(page, server.resolvedUrls?.local[0] ?? "").finally(() => server.close());
});
