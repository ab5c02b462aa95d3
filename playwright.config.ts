import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/browser/support/chromium.mjs";

// Set once by the runner and inherited by its workers, so that runs at the same time keep their files apart.
process.env.WEIGHTROOM_TEST_RUN ??= String(process.pid);

export default defineConfig({
  testDir: "tests/browser",
  outputDir: `test-results/${process.env.WEIGHTROOM_TEST_RUN}`,
  preserveOutput: "failures-only",
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // These only end a hang. No test depends on speed.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions: launchOptions(),
    viewport: { width: 1440, height: 900 },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
  },
});
