// Files in and out of the page.
import { safeFileName } from "../../api";
import { toast } from "./Toasts";

/** Long enough for the browser's "Save as" question. */
const URL_LIFETIME_MS = 600_000;

/** Browsers block a second download from one click, so call this once for each. */
export function download(blob: Blob, name: string): void {
  // With any other type, the browser adds an extension of its own to a name such as "checkpoint".
  const url = URL.createObjectURL(blob.slice(0, blob.size, "application/octet-stream"));
  Object.assign(document.createElement("a"), { href: url, download: safeFileName(name) }).click();
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME_MS);
}

/** Opens the browser's file picker. Resolves with no files if the user cancels. */
export function chooseFiles({ folder = false, multiple = true, accept = "" } = {}): Promise<File[]> {
  const input = document.createElement("input");
  Object.assign(input, { type: "file", hidden: true, multiple, accept, webkitdirectory: folder });
  // Safari may collect an input that is not in the document before it has answered.
  document.body.append(input);
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => {
      resolve([...(input.files ?? [])]);
      input.remove();
    };
    input.click();
  });
}

/** Resolves with whether it worked. */
export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    toast("The browser did not allow copying. Select the text and copy it by hand.", { tone: "warn" });
    return false;
  }
}
