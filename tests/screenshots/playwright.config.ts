import { defineConfig } from "@playwright/test";
import tests from "../../playwright.config";
import { launchOptions } from "../browser/support/chromium.mjs";

const { executablePath, args } = launchOptions();

export default defineConfig(tests, {
  testDir: ".",
  outputDir: "../../test-results/screenshots",
  // Coloured fringes on text would use up the palette.
  use: { launchOptions: { executablePath, args: [...args, "--disable-lcd-text"] } },
});
