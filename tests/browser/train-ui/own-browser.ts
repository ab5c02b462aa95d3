// A Chromium that the test starts itself. Unlike Playwright's own, it can be killed, and its tabs can be hidden.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "@playwright/test";
import { launchOptions } from "../support";

const FLAGS = ["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-port=0", "--window-size=1440,900"];

export async function startBrowser(profile: string) {
  const { executablePath, args } = launchOptions({ webgpu: false });
  // In a process group of its own, so that one signal ends all its processes and no others.
  const child = spawn(executablePath, [...FLAGS, ...args, `--user-data-dir=${profile}`, "about:blank"], {
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  const kill = async () => {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    await exited;
  };
  try {
    const address = await new Promise<string>((resolve, reject) => {
      let output = "";
      child.stderr.on("data", (chunk) => {
        output += chunk;
        const found = /DevTools listening on (\S+)\s/.exec(output)?.[1];
        if (found) resolve(found);
      });
      void exited.then(() => reject(new Error(`Chromium did not start: ${output}`)), reject);
    });
    const browser = await chromium.connectOverCDP(address, { noDefaults: true });
    const [context] = browser.contexts();
    if (!context) throw new Error("Chromium started without a window.");
    /** Playwright keeps the pages that it drives visible, so it lets go of them before a new tab covers them. */
    const hide = async () => {
      await browser.close();
      await fetch(`http://${new URL(address).host}/json/new?about:blank`, { method: "PUT" });
    };
    return { page: context.pages()[0] ?? (await context.newPage()), hide, kill };
  } catch (error) {
    await kill();
    throw error;
  }
}
