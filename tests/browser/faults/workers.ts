// Reaches into the page's workers, which init scripts do not.
import type { Page, Worker } from "@playwright/test";

/** Runs `patch` at the start of every worker that the page starts from now on. Service workers must be blocked. */
export async function patchWorkers(page: Page, patch: () => void): Promise<void> {
  const prelude = `if (typeof document === "undefined" && !self.isPatched) { self.isPatched = true; (${patch})(); }\n`;
  await page.context().route(/\.js$/, async (route) => {
    const response = await route.fetch();
    const { "content-length": _length, ...headers } = response.headers();
    await route.fulfill({ headers, body: prelude + (await response.text()) });
  });
}

/** The newest worker that has loaded a training engine. */
export async function trainingWorker(page: Page): Promise<Worker> {
  const hasEngine = () => performance.getEntriesByType("resource").some(({ name }) => /trainer-.*\.wasm$/.test(name));
  for (const worker of page.workers().toReversed()) {
    if (await worker.evaluate(hasEngine).catch(() => false)) return worker;
  }
  throw new Error("The page has no training worker.");
}
