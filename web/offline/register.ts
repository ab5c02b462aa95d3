import type { Greeting } from "./release";

/** A page that was reloaded past its service worker never gets one. */
const CONTROL_PATIENCE_MS = 1000;
/** A first visit's bandwidth goes to what the user asks for, before the parts that they may want later. */
const EXTRAS_DELAY_MS = 15_000;

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function register(): Promise<ServiceWorkerRegistration> {
  const { serviceWorker } = navigator;
  const controlled = new Promise((resolve) => serviceWorker.addEventListener("controllerchange", resolve));
  const registration = await serviceWorker.register("./service-worker.js");
  if (!serviceWorker.controller) await Promise.race([controlled, pause(CONTROL_PATIENCE_MS)]);
  return registration;
}

/**
 * Starts the service worker, and tells it and any successor which release this page is. `loadViewer` runs in between,
 * so that the viewer is fetched once, and its worker gets the Content-Security-Policy.
 */
export async function workOffline(loadViewer: () => Promise<unknown>): Promise<void> {
  // There is none over plain HTTP from another machine, or with site data blocked. The page then needs the network.
  const registration = await register().catch(() => undefined);
  // If it fails, opening a file tries again and says why.
  await loadViewer().catch(() => {});
  if (!registration) return;

  const pageScript = document.querySelector<HTMLScriptElement>("script[type=module]")?.src ?? "";
  const greeting: Greeting = { pageScript, wantsExtras: false };
  const greet = () => {
    for (const worker of [registration.active, registration.waiting]) worker?.postMessage(greeting);
  };
  const follow = () => registration.installing?.addEventListener("statechange", greet);
  registration.addEventListener("updatefound", follow);
  addEventListener("online", greet);
  follow();
  greet();
  await pause(EXTRAS_DELAY_MS);
  greeting.wantsExtras = true;
  greet();
}
