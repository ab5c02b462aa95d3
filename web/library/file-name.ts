/** Leaves room for an extension within the 255 bytes that file systems allow. */
const MOST_BYTES = 200;

/** A name from a user or a file, made fit for any file system. A long one loses its start, to keep the extension. */
export function safeFileName(name: string): string {
  const characters = [...name.replace(/[\p{C}/\\:*?"<>|]/gu, "_")].slice(-MOST_BYTES);
  while (new TextEncoder().encode(characters.join("")).length > MOST_BYTES) characters.shift();
  return characters.join("").replace(/^[.\s]+|[.\s]+$/g, "") || "checkpoint";
}
