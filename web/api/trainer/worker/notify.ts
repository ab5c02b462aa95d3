import type { Notice } from "../protocol";

export function notify(notice: Notice, transfer: Transferable[] = []): void {
  self.postMessage(notice, { transfer });
}
