// Text that the user will want to copy.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { IconButton } from "./Button";
import { copyText } from "./files";

const CONFIRMED_MS = 1500;

/** Copies `text`, and shows a tick for a moment. */
export function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    setCopied(await copyText(text));
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={label} onClick={copy} />;
}

/** A block of text with a button that copies `text`. */
export function Code({ label, text, children }: { label: string; text: string; children?: ComponentChildren }) {
  return (
    <div class="code">
      <pre tabIndex={0}>{children ?? text}</pre>
      <CopyButton label={`Copy ${label}`} text={text} />
    </div>
  );
}
