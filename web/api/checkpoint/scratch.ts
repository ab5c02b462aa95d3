// Large exports are prepared in the origin's private file system. Their files last as long as the page that made them.

const FOLDER = "weightroom-exports";

let page: Promise<string> | undefined;
let count = 0;

export async function scratchFolder(create = true): Promise<FileSystemDirectoryHandle> {
  return (await navigator.storage.getDirectory()).getDirectoryHandle(FOLDER, { create });
}

/** A name that no other page removes while this one is open. Nothing where there are no locks to say so. */
export async function scratchName(): Promise<string | undefined> {
  page ??= new Promise((resolve, reject) => {
    const id = crypto.randomUUID();
    const holdForever = () => new Promise(() => resolve(id));
    navigator.locks.request(`${FOLDER}:${id}`, holdForever).catch(reject);
  });
  return page.then(
    (id) => `${id}_${count++}`,
    () => undefined,
  );
}

/** For a cancelled export. Its worker lets go of the file some time after it is ended. */
export async function removeScratch(name: string): Promise<void> {
  for (let attempt = 0; attempt < 20; attempt++) {
    try {
      return await (await scratchFolder(false)).removeEntry(name);
    } catch (error) {
      if (attempt > 0 && error instanceof DOMException && error.name === "NotFoundError") return;
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  }
}

/** Removes what closed pages have left. */
export async function sweepScratch(): Promise<void> {
  try {
    const folder = await scratchFolder(false);
    const names: string[] = [];
    for await (const name of folder.keys()) names.push(name);
    const { held = [] } = await navigator.locks.query();
    const locks = new Set(held.map((lock) => lock.name));
    const left = names.filter((name) => !locks.has(`${FOLDER}:${name.split("_")[0]}`));
    await Promise.allSettled(left.map((name) => folder.removeEntry(name)));
  } catch {
    // There is no such folder, or no private file system.
  }
}
