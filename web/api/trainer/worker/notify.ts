import type { Notice } from "../protocol";

export function notify(notice: Notice): void {
  self.postMessage(notice);
}
