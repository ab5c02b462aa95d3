// Memory that a trainer shares with one helper, and how the two take turns with it.

const [IDLE, POSTED, TAKEN, DONE, FAILED] = [0, 1, 2, 3, 4];
/** Pages that are never touched take no memory. The trainer does a larger share itself. */
const BYTES = 128 << 20;
/** Waking a sleeping thread takes about as long as a small share does, so a wait begins without sleeping. */
const SPIN_MS = 1;

export interface Mailbox {
  state: Int32Array<SharedArrayBuffer>;
  values: Float32Array<SharedArrayBuffer>;
}

export function createMailbox(): Mailbox {
  return { state: new Int32Array(new SharedArrayBuffer(4)), values: new Float32Array(new SharedArrayBuffer(BYTES)) };
}

function announce({ state }: Mailbox, next: number): void {
  Atomics.store(state, 0, next);
  Atomics.notify(state, 0);
}

function waitWhile(state: Mailbox["state"], value: number): void {
  const deadline = performance.now() + SPIN_MS;
  while (Atomics.load(state, 0) === value) {
    if (performance.now() > deadline) Atomics.wait(state, 0, value);
  }
}

export const post = (mailbox: Mailbox): void => announce(mailbox, POSTED);

export const hasFailed = ({ state }: Mailbox): boolean => Atomics.load(state, 0) === FAILED;

/** Whether the helper did the share. One that it has not begun, because no core was free, is taken back. */
export function collect({ state }: Mailbox): boolean {
  if (Atomics.compareExchange(state, 0, POSTED, IDLE) === POSTED) return false;
  waitWhile(state, TAKEN);
  return Atomics.load(state, 0) === DONE;
}

/** The helper's side. It returns only if `work` fails, as when memory runs out. */
export function serve(mailbox: Mailbox, work: (values: Float32Array) => void): void {
  for (;;) {
    const found = Atomics.compareExchange(mailbox.state, 0, POSTED, TAKEN);
    if (found !== POSTED) {
      waitWhile(mailbox.state, found);
      continue;
    }
    try {
      work(mailbox.values);
    } catch {
      announce(mailbox, FAILED);
      return;
    }
    announce(mailbox, DONE);
  }
}
