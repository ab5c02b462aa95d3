// What the model answered: one answer in full, or a table of many.
import { useEffect, useState } from "preact/hooks";
import type { Answer, Predictions, Question } from "../../../api";
import { Button, download, formatCount, formatNumber, formatPercent, Notice, plural } from "../../kit";

const MOST_ROWS = 50;
const MOST_COLUMNS = 3;
const MOST_VALUES = 5;
const MOST_SKIPPED = 5;

function Thumbnail({ file }: { file: File }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(file);
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [file]);
  return (
    <img class="predict-picture" src={url} alt="" loading="lazy" onError={() => setUrl(undefined)} hidden={!url} />
  );
}

function OneAnswer({ answer, predictions, picture }: { answer: Answer; predictions: Predictions; picture?: File }) {
  const { task, outputs } = predictions;
  const values = answer.values.map((value, at) => ({ name: outputs[at] ?? `output ${at}`, value }));
  const areChances = task === "classes" || task === "labels";
  const shown = (areChances ? values.toSorted((a, b) => b.value - a.value) : values).slice(0, MOST_VALUES);
  return (
    <div class="one-answer">
      {picture && <Thumbnail file={picture} />}
      <div class="stack tight grow">
        <p class="breakable">
          <output class="result-accuracy" aria-label="Answer">
            {answer.label}
          </output>{" "}
          {!areChances && values.length === 1 && outputs[0]}
        </p>
        {(areChances || values.length > 1) &&
          shown.map(({ name, value }) => (
            <div key={name} class="chance small number" style={{ "--share": formatPercent(areChances ? value : 0) }}>
              <span class="truncate">{name}</span> {areChances ? formatPercent(value, 0) : formatNumber(value)}
            </div>
          ))}
      </div>
    </div>
  );
}

interface TableProps {
  predictions: Predictions;
  pictureOf: (row: number) => File | undefined;
}

function AnswerTable({ predictions: { columns, cells, answers }, pictureOf }: TableProps) {
  const hasConfidence = answers[0]?.confidence !== undefined;
  const row = ({ label, confidence }: Answer, at: number) => {
    const picture = pictureOf(at);
    return (
      <tr key={at}>
        <td class="muted">{picture ? <Thumbnail file={picture} /> : at + 1}</td>
        {cells[at]?.slice(0, MOST_COLUMNS).map((cell, column) => (
          <td key={column} class="muted">
            {cell}
          </td>
        ))}
        <td>
          <strong>{label}</strong>
        </td>
        {confidence !== undefined && <td class="right">{formatPercent(confidence, 0)}</td>}
      </tr>
    );
  };
  return (
    <section class="answers" aria-label="Answers" tabIndex={0}>
      <table class="table small scores">
        <thead>
          <tr>
            <th>
              <span class="visually-hidden">Example</span>
            </th>
            {columns.slice(0, MOST_COLUMNS).map((name) => (
              <th key={name}>{name}</th>
            ))}
            <th>Answer</th>
            {hasConfidence && <th class="right">Sure</th>}
          </tr>
        </thead>
        <tbody>{answers.slice(0, MOST_ROWS).map(row)}</tbody>
      </table>
    </section>
  );
}

function Skipped({ skipped }: { skipped: Predictions["skipped"] }) {
  return (
    <Notice tone="warn">
      Skipped {plural(skipped.length, "file")}:
      <ul class="plain-list small">
        {skipped.slice(0, MOST_SKIPPED).map(({ file, reason }) => (
          <li key={file}>
            <span class="mono">{file}</span>: {reason}
          </li>
        ))}
        {skipped.length > MOST_SKIPPED && <li>and {formatCount(skipped.length - MOST_SKIPPED)} more</li>}
      </ul>
    </Notice>
  );
}

export function Answers({
  name,
  question,
  predictions,
}: {
  name: string;
  question: Question;
  predictions: Predictions;
}) {
  const { answers, cells, columns, skipped, notes, csv } = predictions;
  const files = "files" in question && columns.join() === "file" ? question.files : [];
  const pictureOf = (row: number) => files.find((file) => (file.webkitRelativePath || file.name) === cells[row]?.[0]);
  const [first] = answers;
  return (
    <>
      {notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
      {skipped.length > 0 && <Skipped skipped={skipped} />}
      {first && answers.length === 1 && <OneAnswer answer={first} predictions={predictions} picture={pictureOf(0)} />}
      {answers.length > 1 && <AnswerTable predictions={predictions} pictureOf={pictureOf} />}
      <div class="row">
        <span class="muted small grow">
          {answers.length > MOST_ROWS && `The first ${MOST_ROWS} of `}
          {answers.length > 1 && plural(answers.length, "answer")}
        </span>
        <Button size="small" icon="download" onClick={() => download(new Blob([csv]), `${name}-predictions.csv`)}>
          Download as CSV
        </Button>
      </div>
    </>
  );
}
