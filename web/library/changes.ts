// Tells every tab and worker of this origin, this one included, that the library has changed.
const CHANNEL = "weightroom-library";

let sender: BroadcastChannel | undefined;

export function announceChange(): void {
  sender ??= new BroadcastChannel(CHANNEL);
  sender.postMessage(null);
}

/** Returns a function that unsubscribes. */
export function subscribe(listener: () => void): () => void {
  const receiver = new BroadcastChannel(CHANNEL);
  receiver.onmessage = () => listener();
  return () => receiver.close();
}
