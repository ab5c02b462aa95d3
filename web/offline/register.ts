/** Starts the service worker, and tells it and any successor which release this page is. */
export async function workOffline(): Promise<void> {
  // There is none over plain HTTP from another machine, or with site data blocked. The page then needs the network.
  const registration = await Promise.resolve()
    .then(() => navigator.serviceWorker.register("./service-worker.js"))
    .catch(() => undefined);
  if (!registration) return;
  const pageScript = document.querySelector<HTMLScriptElement>("script[type=module]")?.src;
  const greet = () => {
    for (const worker of [registration.active, registration.waiting]) worker?.postMessage(pageScript);
  };
  const follow = () => registration.installing?.addEventListener("statechange", greet);
  registration.addEventListener("updatefound", follow);
  follow();
  greet();
  addEventListener("online", greet);
}
