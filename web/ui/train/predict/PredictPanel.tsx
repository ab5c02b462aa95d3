// Uses the model: on a typed row, a picture, a file or a folder.
import "./predict.css";
import { useState } from "preact/hooks";
import type { InputForm, Question } from "../../../api";
import { attempt, Button, chooseFiles, formatCount, Notice, TaskStatus, useTask } from "../../kit";
import { droppedFiles } from "../data/dropped-files";
import { Panel } from "../Panel";
import { exportRun } from "../runs/actions";
import type { Run } from "../runs/run";
import { Answers } from "./Answers";
import { RowForm } from "./RowForm";

/** Nobody types a wider row. */
const MOST_FIELDS = 64;

function FileZone({ form, onFiles }: { form: InputForm; onFiles: (files: File[]) => void }) {
  const take = (files: File[] | undefined) => files?.length && onFiles(files);
  const drop = async (event: DragEvent) => {
    event.preventDefault();
    const { dataTransfer } = event;
    if (dataTransfer) take(await attempt("Reading the folder", () => droppedFiles(dataTransfer)));
  };
  return (
    <fieldset
      class="row predict-zone"
      aria-label="Files to predict"
      onDragOver={(event) => event.preventDefault()}
      onDrop={drop}
    >
      <span class="muted grow">
        {form.picture ? "Drop pictures, a folder or a zip here." : "Drop a table or a NumPy array here."}
      </span>
      <Button size="small" icon="file" onClick={async () => take(await chooseFiles())}>
        Choose files
      </Button>
      {form.picture && (
        <Button size="small" icon="folder" onClick={async () => take(await chooseFiles({ folder: true }))}>
          Choose a folder
        </Button>
      )}
    </fieldset>
  );
}

export function PredictPanel({ run }: { run: Run }) {
  const { trainer } = run;
  const form = useTask(() => trainer.inputForm(), [run]);
  const [question, setQuestion] = useState<Question>();
  const answering = useTask(async () => {
    if (!question) return undefined;
    const asked = { question, step: trainer.status.step, version: run.version.peek() };
    return { ...asked, predictions: await trainer.answer(question) };
  }, [question]);

  const answered = answering.value;
  const fields = form.value?.fields.length ?? 0;
  const exports = (
    <div class="row">
      <Button size="small" icon="download" aria-label="Export as ONNX" onClick={() => exportRun(run, "onnx")}>
        ONNX
      </Button>
      <Button size="small" icon="download" aria-label="Export for PyTorch" onClick={() => exportRun(run, "pytorch")}>
        PyTorch
      </Button>
    </div>
  );
  const again = question && (
    <Button size="small" onClick={() => setQuestion({ ...question })}>
      Ask again
    </Button>
  );
  return (
    <Panel title="Predict" tools={exports} class="predict">
      {form.error && <Notice tone="bad">{form.error.message}</Notice>}
      {form.value && fields > 0 && fields <= MOST_FIELDS && (
        <RowForm form={form.value} data={trainer.data} onRows={(rows) => setQuestion({ rows })} />
      )}
      {form.value && <FileZone form={form.value} onFiles={(files) => setQuestion({ files })} />}
      <TaskStatus task={{ ...answering, cancel: () => setQuestion(undefined) }} label="Predicting" />
      {answered && answered.version !== run.version.value && (
        <Notice actions={again}>
          The model has changed since these answers, at step {formatCount(answered.step)}.
        </Notice>
      )}
      {answered && (
        <Answers name={run.identity.value.name} question={answered.question} predictions={answered.predictions} />
      )}
    </Panel>
  );
}
