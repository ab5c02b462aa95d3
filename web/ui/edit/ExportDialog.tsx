// Chooses a format, shows what will be written and the code that loads it, and downloads it.
import "./edit.css";
import { useRef, useState } from "preact/hooks";
import type { Checkpoint, ExportFormat, ExportOptions, ExportPlan, Variable } from "../../api";
import { safeFileName } from "../../library/file-name";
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

const FORMATS: { value: ExportFormat; label: string }[] = [
  { value: "safetensors", label: "safetensors" },
  { value: "tf-bundle", label: "TensorFlow" },
  { value: "pytorch", label: "PyTorch" },
  { value: "keras", label: "Keras" },
  { value: "tfjs", label: "TF.js" },
  { value: "npz", label: "NumPy .npz" },
  { value: "npy", label: "NumPy .npy" },
  { value: "csv", label: "CSV" },
];
const BUNDLES = [
  { value: "plain", label: "tf.compat.v1.train.Saver (plain names)" },
  { value: "tf2", label: "tf.train.Checkpoint (TF2 object graph)" },
] as const;
/** People mostly want back what their own code reads. Any other source starts on safetensors. */
const FORMAT_FOR_SOURCE: Record<string, ExportFormat> = {
  "tf-bundle": "tf-bundle",
  "tf-v1": "tf-bundle",
  pytorch: "pytorch",
  keras: "keras",
  hdf5: "keras",
  tfjs: "tfjs",
  npz: "npz",
  npy: "npy",
};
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
  const [name, setName] = useState(initial.name);
  const [bundle, setBundle] = useState<ExportOptions["bundle"]>();
  const [nested, setNested] = useState(true);
  /** One file by its place in the plan, or everything. Each click makes a new object, and so a new download. */
  const [wanted, setWanted] = useState<{ file?: number; of: ExportPlan }>();
  const options = { name: name.trim() || initial.name, bundle: format === "tf-bundle" ? bundle : undefined, nested };
  const planning = useTask(() => checkpoint.planExport(format, options), [format, name, bundle, nested]);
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
          if (file && !task.signal.aborted) download(file, file.name);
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
  const isOffered = (value: ExportFormat) => {
    if (value === "csv") return checkpoint.variables.length === 1;
    if (value !== "keras" && value !== "tfjs") return true;
    // These two load only the names that they gave.
    return checkpoint.format === "merged" || FORMAT_FOR_SOURCE[checkpoint.format] === value;
  };
  const formats = FORMATS.filter(({ value }) => isOffered(value));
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
      <TaskStatus task={planning} label="Planning" />
      {plan && plan.blockers.length > 0 && <Blockers plan={plan} />}
      {plan?.blockers.length === 0 && (
        <>
          <Files plan={plan} disabled={!isReady} onSave={save} />
          {plan.notes.map((note) => (
            <Notice key={note}>{note}</Notice>
          ))}
          <Snippet text={plan.snippet} language={format === "tfjs" ? "JavaScript" : "Python"} />
        </>
      )}
      <div class="dialog-status">
        <TaskStatus task={writing} label="Writing" />
        {writing.value && <Notice tone="good">Sent {writing.value.name} to your downloads.</Notice>}
      </div>
    </Dialog>
  );
}

export function showExportDialog(
  checkpoint: Checkpoint,
  name: string,
  format = FORMAT_FOR_SOURCE[checkpoint.format] ?? "safetensors",
): void {
  const bare = name.replace(/\.(safetensors|pth?|bin|keras|(weights\.)?h5|json|np[yz]|gguf|onnx)\b/i, "");
  const stem = safeFileName(bare).replace(/\s+/g, "-");
  showDialog((close) => <ExportDialog checkpoint={checkpoint} name={stem} format={format} onClose={close} />);
}

/** As .npy. If NumPy has no such dtype, the dialog opens on another format. */
export async function downloadVariable(checkpoint: Checkpoint, { name, label = name }: Variable): Promise<void> {
  await attempt(`Exporting ${label}`, async (task) => {
    const one = await checkpoint.select([name]);
    if ((await one.planExport("npy")).blockers.length > 0) return showExportDialog(one, label, "safetensors");
    const [file] = await one.export("npy", { name: safeFileName(label), ...task });
    if (file) download(file, file.name);
  });
}
