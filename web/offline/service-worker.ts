// Keeps one release of the site for use offline, and adds the headers that a static host cannot set.
// It must stay a classic script with nothing imported at run time: not every browser has module service workers.
import { ISOLATION_HEADERS, policyFor } from "../../bin/policy.mjs";
import type { Greeting, Release } from "./release";

/** Put in front of this script by the build, so a new release is a new service worker. */
declare const RELEASE: Release;

const worker = self as unknown as ServiceWorkerGlobalScope;
const { scope } = worker.registration;
/** Sites under other paths of this origin share its caches. */
const CACHE_PREFIX = `weightroom ${scope} `;
const CACHE = CACHE_PREFIX + RELEASE.id;
const FILES = new Set([...RELEASE.shell, ...RELEASE.extras, ...RELEASE.onDemand]);
/** On a connection that neither answers nor fails, the stored page shows after this long. */
const PATIENCE_MS = 8000;

/** Their names hold a hash of their contents. */
const isImmutable = (path: string) => path.startsWith("assets/");

/** Hosts that answer every missing path with the page must not get that stored as a script. */
function isGenuine(path: string, response: Response): boolean {
  return response.status === 200 && (path === "index.html" || !response.headers.get("Content-Type")?.includes("html"));
}

async function store(path: string): Promise<void> {
  const cache = await caches.open(CACHE);
  if (await cache.match(scope + path)) return;
  const earlier = isImmutable(path) ? await caches.match(scope + path) : undefined;
  const response = earlier ?? (await fetch(scope + path, { cache: isImmutable(path) ? "force-cache" : "no-cache" }));
  const isOurs = path !== "index.html" || (await response.clone().text()).includes(RELEASE.pageScript);
  if (!isGenuine(path, response) || !isOurs) throw new Error(`${path} is not that of this release.`);
  await cache.put(scope + path, response);
}

async function storeShell(): Promise<void> {
  await Promise.all(RELEASE.shell.filter((path) => path !== "index.html").map(store));
  // Last, so that a stored page always has what it needs.
  await store("index.html");
}

const storeExtras = () => Promise.all(RELEASE.extras.map(store));

/** What has not changed, such as MNIST, is carried over. */
async function dropEarlierReleases(): Promise<void> {
  for (const name of await caches.keys()) {
    if (!name.startsWith(CACHE_PREFIX) || name === CACHE) continue;
    for (const path of RELEASE.onDemand.filter(isImmutable)) {
      const kept = await caches.match(scope + path, { cacheName: name });
      if (kept) await (await caches.open(CACHE)).put(scope + path, kept).catch(() => {});
    }
    await caches.delete(name);
  }
}

function withPolicy(path: string, response: Response): Response {
  if (response.status !== 200) return response;
  const headers = new Headers(response.headers);
  headers.set("Content-Security-Policy", policyFor(path));
  for (const [name, value] of Object.entries(ISOLATION_HEADERS)) headers.set(name, value);
  return new Response(response.body, { headers });
}

/** Storage may be full or blocked, and the site must work all the same. */
const stored = (path: string) => caches.match(scope + path, { cacheName: CACHE }).catch(() => undefined);

async function storedFirst(event: FetchEvent, path: string): Promise<Response> {
  const known = await stored(path);
  if (known) return known;
  const response = await fetch(event.request);
  if (FILES.has(path) && isGenuine(path, response)) {
    const copy = response.clone();
    const storing = caches.open(CACHE).then((cache) => cache.put(scope + path, copy));
    event.waitUntil(storing.then(() => (RELEASE.onDemand.includes(path) ? storeExtras() : undefined)).catch(() => {}));
  }
  return response;
}

/** The answer may be of a later release, so it is not stored: that release's own worker does so. */
async function networkFirst(request: Request, path: string): Promise<Response> {
  const fresh = fetch(request, { cache: "no-cache" });
  const patience = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS));
  const response = await Promise.race([fresh, patience]).catch(() => undefined);
  return response && response.status < 500 ? response : ((await stored(path)) ?? fresh);
}

worker.addEventListener("install", (event) => {
  // The first worker takes over at once, to see the trainer's files go by. A later one must be whole before it does.
  if (worker.registration.active) event.waitUntil(storeExtras().then(storeShell));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil(Promise.all([worker.clients.claim(), dropEarlierReleases()]));
});

// A page says which script it runs. Other tabs may still need the earlier release, so it stays while there are any.
worker.addEventListener("message", (event) => {
  const { pageScript, wantsExtras }: Partial<Greeting> = Object(event.data);
  if (pageScript !== scope + RELEASE.pageScript) return;
  const settle = async () => {
    await storeShell();
    const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
    if (windows.filter(({ url }) => url.startsWith(scope)).length <= 1) await worker.skipWaiting();
    if (wantsExtras) await storeExtras();
  };
  event.waitUntil(settle());
});

worker.addEventListener("fetch", (event) => {
  const { method, url } = event.request;
  if (method !== "GET" || !url.startsWith(scope)) return;
  const path = url.slice(scope.length).replace(/[?#].*/, "") || "index.html";
  const addPolicy = (response: Response) => withPolicy(path, response);
  if (isImmutable(path)) event.respondWith(storedFirst(event, path).then(addPolicy));
  else if (RELEASE.shell.includes(path)) event.respondWith(networkFirst(event.request, path).then(addPolicy));
});
