import { expect, type Page } from "@playwright/test";

/** The page itself is the last thing that the service worker stores. */
export async function untilStoredForOffline(page: Page): Promise<void> {
  const isStored = async () => Boolean(navigator.serviceWorker.controller && (await caches.match("index.html")));
  await expect.poll(() => page.evaluate(isStored)).toBe(true);
}
