import { Code } from "../../kit";

/** Longer code is a line to copy, and not a name within a sentence. */
const LONGEST_NAME = 40;

/** A message of the module's, in which code stands between backticks. */
export function Remark({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  const part = (words: string, at: number) => {
    // A line of code stands apart, and leaves no place for the punctuation after it.
    const followsLine = (parts[at - 1]?.length ?? 0) > LONGEST_NAME;
    if (at % 2 === 0) return followsLine ? words.replace(/^[.,] ?/, "") : words;
    return words.length > LONGEST_NAME ? (
      <Code key={at} label="the code" text={words} />
    ) : (
      <code key={at}>{words}</code>
    );
  };
  return <>{parts.map(part)}</>;
}
