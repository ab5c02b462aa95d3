import { Code } from "../../kit";

/** Longer code is a line to copy, and not a name within a sentence. */
const LONGEST_NAME = 40;

/** A message of the module's, in which code stands between backticks. */
export function Remark({ text }: { text: string }) {
  const part = (words: string, at: number) => {
    if (at % 2 === 0) return at > 0 && /^\.?$/.test(words) ? null : words;
    return words.length > LONGEST_NAME ? (
      <Code key={at} label="the code" text={words} />
    ) : (
      <code key={at}>{words}</code>
    );
  };
  return <>{text.split(/`([^`]+)`/).map(part)}</>;
}
