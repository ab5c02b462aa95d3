// The checkpoint as a whole: its overview, its files, its plain values and its metadata.
import { useMemo, useState } from "preact/hooks";
import type { PlainValue, Variable } from "../../api";
import { Button, Code, formatBytes, formatCount, plural } from "../kit";
import { Overview } from "../overview/Overview";
import type { OpenCheckpoint } from "../state";

const FIRST_PAIRS = 30;
const LARGEST_SHOWN = 5;
const SHORT_TEXT = 70;
const LONGEST_SHOWN = 20_000;

function dtypesOf(variables: Variable[]): [string, string][] {
  const totals = new Map<string, { count: number; bytes: number }>();
  for (const { dtype, bytes } of variables) {
    const total = totals.get(dtype) ?? { count: 0, bytes: 0 };
    totals.set(dtype, { count: total.count + 1, bytes: total.bytes + bytes });
  }
  return [...totals]
    .sort(([, a], [, b]) => b.bytes - a.bytes)
    .map(([dtype, { count, bytes }]) => [dtype, `${plural(count, "variable")} · ${formatBytes(bytes)}`]);
}

function Largest({ open, variables }: { open: OpenCheckpoint; variables: Variable[] }) {
  const largest = useMemo(() => {
    const weights = variables.filter(({ role }) => role === "weight");
    return weights.length > LARGEST_SHOWN ? weights.sort((a, b) => b.bytes - a.bytes).slice(0, LARGEST_SHOWN) : [];
  }, [variables]);
  if (largest.length === 0) return null;
  return (
    <section class="stack tight">
      <h4 class="eyebrow">Largest weights</h4>
      <ul class="plain-list pairs">
        {largest.map(({ name, label = name, bytes }) => (
          <li key={name}>
            <button type="button" class="link grow" onClick={() => open.inspect(name)}>
              {label}
            </button>
            {formatBytes(bytes)}
          </li>
        ))}
      </ul>
    </section>
  );
}

function indented(text: string): string {
  try {
    return text.length > LONGEST_SHOWN ? text : JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

function LongText({ name, text }: { name: string; text: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="long-text" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="truncate">{text.slice(0, SHORT_TEXT)}…</summary>
      {isOpen && (
        <Code label={name} text={text}>
          {indented(text).slice(0, LONGEST_SHOWN * 4)}
          {text.length > LONGEST_SHOWN * 4 && "… (copy it to get the rest)"}
        </Code>
      )}
    </details>
  );
}

function Pairs({ title, pairs }: { title: string; pairs: [string, string][] }) {
  const [limit, setLimit] = useState(FIRST_PAIRS);
  if (pairs.length === 0) return null;
  return (
    <section class="stack tight">
      <h4 class="eyebrow">{title}</h4>
      <dl class="pairs">
        {pairs.slice(0, limit).map(([name, text]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{text.length > SHORT_TEXT ? <LongText name={name} text={text} /> : text}</dd>
          </div>
        ))}
      </dl>
      {pairs.length > limit && (
        <Button size="small" onClick={() => setLimit(limit * 10)}>
          Show more of {formatCount(pairs.length)}
        </Button>
      )}
    </section>
  );
}

/** Puts `epoch` before the many settings of an optimizer. */
const outermostFirst = (a: PlainValue, b: PlainValue) => +a.name.includes(".") - +b.name.includes(".");

export function About({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const { variables, values, metadata, files, edits } = checkpoint;
  const dtypes = useMemo(() => dtypesOf(variables), [variables]);
  return (
    <>
      <Overview open={open} />
      <Pairs title="Plain values" pairs={values.toSorted(outermostFirst).map(({ name, value }) => [name, value])} />
      <Pairs title="Metadata" pairs={Object.entries(metadata)} />
      <Largest open={open} variables={variables} />
      <Pairs title="Dtypes" pairs={dtypes} />
      <Pairs
        title="Files"
        pairs={files.map((file) => [file.webkitRelativePath || file.name, formatBytes(file.size)])}
      />
      {edits.length > 0 && (
        <section class="stack tight">
          <h4 class="eyebrow">Edits</h4>
          <ol class="edit-list breakable">
            {edits.map((edit, index) => (
              <li key={index}>{edit}</li>
            ))}
          </ol>
        </section>
      )}
      <p class="muted small">Click a variable to see what it is for, its statistics and its values.</p>
    </>
  );
}
