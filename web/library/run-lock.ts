// One owner for a training run, across tabs. The browser frees a Web Lock when its holder dies, even in a crash.
import { announceChange } from "./changes";

const PREFIX = "weightroom-run:";

/** Pages served over plain HTTP from another machine have no Web Locks; there, only this tab's runs are known. */
const heldWithoutLocks = new Set<string>();

/** Resolves with the function that gives the run up again, or with undefined if someone else has it. */
export async function claimRun(id: string): Promise<(() => Promise<void>) | undefined> {
  if (await queryLocks()) return claimLock(id);
  if (heldWithoutLocks.has(id)) return undefined;
  heldWithoutLocks.add(id);
  return async () => void heldWithoutLocks.delete(id);
}

function claimLock(id: string): ReturnType<typeof claimRun> {
  return new Promise((resolve, reject) => {
    const released = navigator.locks.request(PREFIX + id, { ifAvailable: true }, (lock) => {
      if (!lock) return resolve(undefined);
      announceChange();
      return new Promise<void>((release) =>
        resolve(async () => {
          release();
          await released;
          announceChange();
        }),
      );
    });
    released.catch(reject);
  });
}

/** Undefined where there are no locks, or where they refuse because the user blocks site data. */
async function queryLocks(): Promise<LockManagerSnapshot | undefined> {
  return navigator.locks?.query().catch(() => undefined);
}

/** The ids of the runs that some trainer, in any tab, has now. */
export async function heldRuns(): Promise<Set<string>> {
  const names = (await queryLocks())?.held?.map(({ name }) => name ?? "") ?? [];
  const ids = names.filter((name) => name.startsWith(PREFIX)).map((name) => name.slice(PREFIX.length));
  return new Set([...ids, ...heldWithoutLocks]);
}
