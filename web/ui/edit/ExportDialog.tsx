// Chooses a format, shows what will be written and the code that loads it, and downloads it.
import "./edit.css";
import { useRef, useState } from "preact/hooks";
import type { Checkpoint, ExportFormat, ExportOptions, ExportPlan, Variable } from "../../api";
import {
  attempt,
  Button,
  Checkbox,
  Code,
  Dialog,
  download,
  formatBytes,
  formatCount,
  IconButton,
  Notice,
  plural,
  Segmented,
  SelectField,
  showDialog,
  TaskStatus,
  TextField,
  useTask,
} from "../kit";
import { markKept } from "../state";
import { CommandSnippet } from "./CommandSnippet";
import { formatsFor, usualFormat, wantsLabels } from "./export-choices";
import { usualFileName } from "./export-name";

const BUNDLES = [
  { value: "plain", label: "tf.compat.v1.train.Saver (plain names)" },
  { value: "tf2", label: "tf.train.Checkpoint (TF2 object graph)" },
] as const;
const MOST_FILES = 200;
const MOST_BLOCKERS = 5;

function Files({ plan, disabled, onSave }: { plan: ExportPlan; disabled: boolean; onSave: (file: number) => void }) {
  const { files } = plan;
  return (
    <ul class="plain-list export-files" aria-label="Files">
      {files.slice(0, MOST_FILES).map(({ name, bytes }, file) => (
        <li key={name}>
          <code class="grow truncate">{name}</code>
          <span class="muted number">{formatBytes(bytes)}</span>
          {files.length > 1 && (
            <IconButton icon="download" label={`Save ${name}`} disabled={disabled} onClick={() => onSave(file)} />
          )}
        </li>
      ))}
      {files.length > MOST_FILES && (
        <li class="muted">and {formatCount(files.length - MOST_FILES)} more, in the zip</li>
      )}
    </ul>
  );
}

function Blockers({ plan: { blockers } }: { plan: ExportPlan }) {
  return (
    <Notice tone="bad">
      <ul class="plain-list stack tight">
        {blockers.slice(0, MOST_BLOCKERS).map((problem) => (
          <li key={problem}>{problem.message}</li>
        ))}
        {blockers.length > MOST_BLOCKERS && <li>And {formatCount(blockers.length - MOST_BLOCKERS)} more.</li>}
      </ul>
    </Notice>
  );
}

function Notes({ tone, notes }: { tone: "warn" | "info"; notes: string[] }) {
  if (notes.length === 0) return null;
  return (
    <Notice tone={tone}>
      <ul class="plain-list stack tight" aria-label={tone === "warn" ? "Warnings" : "Notes"}>
        {notes.map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
    </Notice>
  );
}

function Snippet({ text, language }: { text: string; language: string }) {
  return (
    <section class="stack tight" aria-label={language}>
      <h3 class="legend">Load it in {language}</h3>
      <Code label={`the ${language}`} text={text}>
        {text.split(/(?<=\n)/).map((line, index) => (
          <span key={index} class={/^(#|\/\/)/.test(line) ? "muted" : undefined}>
            {line}
          </span>
        ))}
      </Code>
    </section>
  );
}

interface Props {
  checkpoint: Checkpoint;
  name: string;
  format: ExportFormat;
  onClose: () => void;
}

function ExportDialog({ checkpoint, onClose, ...initial }: Props) {
  const [format, setFormat] = useState(initial.format);
  /** These two follow the format until the user sets them. */
  const [typedName, setName] = useState<string>();
  const [chosenLabels, setLabels] = useState<{ format: ExportFormat; value: boolean }>();
  const usualName = usualFileName(checkpoint, initial.name, format);
  const name = typedName ?? usualName;
  const labels = chosenLabels?.format === format ? chosenLabels.value : wantsLabels(checkpoint, format);
  const [bundle, setBundle] = useState<ExportOptions["bundle"]>();
  const [nested, setNested] = useState(true);
  const [wantsModule, setWantsModule] = useState(true);
  const canHaveModule = format === "pytorch" && "weightroom.model" in checkpoint.metadata;
  /** One file by its place in the plan, or everything. Each click makes a new object, and so a new download. */
  const [wanted, setWanted] = useState<{ file?: number; of: ExportPlan }>();
  const options: ExportOptions = {
    name: name.trim() || usualName,
    bundle: format === "tf-bundle" ? bundle : undefined,
    nested,
    module: canHaveModule && wantsModule,
    names: labels ? "labels" : "keys",
  };
  const planning = useTask(
    () => checkpoint.planExport(format, options),
    [format, name, bundle, nested, labels, wantsModule],
  );
  const plan = planning.latest;
  const isSeveral = plan !== undefined && plan.files.length > 1;

  // The buttons of single files share one export.
  const separate = useRef<{ of: ExportPlan; files: File[] } | undefined>(undefined);
  const request = wanted?.of === planning.value ? wanted : undefined;
  const writing = useTask(
    (task) => {
      if (!request) return undefined;
      const zip = request.file === undefined && isSeveral;
      const known = !zip && request.file !== undefined && separate.current?.of === request.of && separate.current.files;
      return (known ? Promise.resolve(known) : checkpoint.export(format, { ...options, zip, ...task })).then(
        (files) => {
          if (!zip) separate.current = { of: request.of, files };
          const file = files[request.file ?? 0];
          if (file && !task.signal.aborted) {
            download(file, file.name);
            markKept(checkpoint);
          }
          return file;
        },
      );
    },
    [request],
  );

  const isBusy = request !== undefined && !writing.value && !writing.error;
  const isReady = planning.value?.blockers.length === 0 && !isBusy;
  const save = (file?: number) => isReady && planning.value && setWanted({ file, of: planning.value });
  const actions = (
    <>
      <p class="grow muted number">
        {plural(checkpoint.variables.length, "variable")}
        {plan?.blockers.length === 0 && ` · ${formatBytes(plan.bytes)}`}
      </p>
      <Button onClick={onClose}>{writing.value ? "Done" : "Close"}</Button>
      <Button type="submit" variant="primary" icon="download" disabled={!isReady}>
        {isSeveral ? "Download as one zip" : "Download"}
      </Button>
    </>
  );
  const formats = formatsFor(checkpoint);
  return (
    <Dialog title="Export" wide onClose={onClose} onSubmit={() => save()} actions={actions}>
      <Segmented label="Format" value={format} options={formats} onChange={setFormat} disabled={isBusy} />
      <div class="field-row">
        <TextField label="File name" value={name} onChange={setName} disabled={isBusy} />
        {format === "tf-bundle" && plan?.bundle && (
          <SelectField label="To restore with" value={bundle ?? plan.bundle} options={BUNDLES} onChange={setBundle} />
        )}
      </div>
      {format === "pytorch" && plan?.canNest && (
        <Checkbox
          label="Keep the source's nested dictionaries and plain values"
          value={nested}
          onChange={setNested}
          disabled={isBusy}
        />
      )}
      {canHaveModule && (
        <Checkbox
          label="Add model.py, which defines the model"
          value={wantsModule}
          onChange={setWantsModule}
          disabled={isBusy}
        />
      )}
      {plan?.canLabel && (
        <Checkbox
          label="Use the names that the table shows, instead of the source's keys"
          value={labels}
          onChange={(value) => setLabels({ format, value })}
          disabled={isBusy}
        />
      )}
      <TaskStatus task={planning} label="Planning" />
      {plan && plan.blockers.length > 0 && <Blockers plan={plan} />}
      {plan?.blockers.length === 0 && (
        <>
          <Files plan={plan} disabled={!isReady} onSave={save} />
          <Notes tone="warn" notes={plan.warnings} />
          <Notes tone="info" notes={plan.notes.filter((note) => !plan.warnings.includes(note))} />
          <Snippet text={plan.snippet} language={format === "tfjs" ? "JavaScript" : "Python"} />
          {plan.webSnippet && <Snippet text={plan.webSnippet} language="JavaScript" />}
          <CommandSnippet checkpoint={checkpoint} format={format} options={options} plan={plan} />
        </>
      )}
      <div class="dialog-status">
        <TaskStatus task={writing} label="Writing" />
        {writing.value && <Notice tone="good">Sent {writing.value.name} to your downloads.</Notice>}
      </div>
    </Dialog>
  );
}

export function showExportDialog(checkpoint: Checkpoint, name: string, format = usualFormat(checkpoint)): void {
  showDialog((close) => <ExportDialog checkpoint={checkpoint} name={name} format={format} onClose={close} />);
}

/** As .npy. If NumPy has no such dtype, the dialog opens on another format. */
export async function downloadVariable(checkpoint: Checkpoint, { name, label = name }: Variable): Promise<void> {
  await attempt(`Exporting ${label}`, async (task) => {
    const one = await checkpoint.select([name]);
    if ((await one.planExport("npy")).blockers.length > 0) return showExportDialog(one, label, "safetensors");
    const [file] = await one.export("npy", { names: "labels", ...task });
    if (file) download(file, file.name);
  });
}
