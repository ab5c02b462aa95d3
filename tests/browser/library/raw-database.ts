// Reaches into the library's IndexedDB from outside the product, as damage or another release would.
import type { Page } from "@playwright/test";

/** Flips one bit in the last byte of a stored file. */
export function damage(page: Page, id: string): Promise<void> {
  return page.evaluate(async (id) => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve, reject) => {
        request.onsuccess = () => resolve(request.result);
        request.onerror = () => reject(request.error);
      });
    const database = await result(indexedDB.open("weightroom"));
    const files = () => database.transaction("files", "readwrite").objectStore("files");
    const bytes = new Uint8Array(await (await result<Blob>(files().get(id))).arrayBuffer());
    bytes[bytes.length - 1] = (bytes.at(-1) ?? 0) ^ 1;
    await result(files().put(new Blob([bytes]), id));
    database.close();
  }, id);
}

/** Resolves only once every other connection has let go. */
export function upgradeTo(page: Page, version: number): Promise<void> {
  return page.evaluate(
    (version) =>
      new Promise<void>((resolve, reject) => {
        const request = indexedDB.open("weightroom", version);
        request.onsuccess = () => resolve(request.result.close());
        request.onerror = () => reject(request.error);
      }),
    version,
  );
}
