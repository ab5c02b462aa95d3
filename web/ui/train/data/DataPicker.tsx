// Chooses what to train on: MNIST, or the user's own files with a preview of how they are read.
import "./data.css";
import { useState } from "preact/hooks";
import { type DataFiles, previewData } from "../../../api";
import { Button, chooseFiles, formatBytes, IconButton, Segmented, TaskStatus, useTask } from "../../kit";
import { DataOptionFields } from "./DataOptionFields";
import { DataPreview } from "./DataPreview";

const KINDS = [
  { value: "mnist", label: "MNIST" },
  { value: "files", label: "Your own files" },
] as const;

const SETS = [
  { set: "train", title: "Training set", empty: "CSV, TSV, .npz, or IDX images with their labels" },
  { set: "dev", title: "Dev set", empty: "Optional: else split off" },
  { set: "test", title: "Test set", empty: "Optional" },
] as const;

/** `ready` is the data once it is fit to train on. Without `previews`, any training file makes it so. */
export function useDataChoice(initial?: DataFiles, previews = true) {
  const [kind, setKind] = useState<"mnist" | "files">(initial ? "files" : "mnist");
  const [files, setFiles] = useState<DataFiles>(initial ?? { train: [] });
  const hasFiles = kind === "files" && files.train.length > 0;
  const preview = useTask(() => (hasFiles && previews ? previewData(files) : undefined), [hasFiles, previews, files]);
  const isUsable = hasFiles && (!previews || preview.value !== undefined);
  return {
    kind,
    setKind,
    files,
    setFiles,
    preview: hasFiles && previews ? preview : undefined,
    summary: hasFiles ? preview.latest : undefined,
    ready: kind === "mnist" ? kind : isUsable ? files : undefined,
  };
}

interface SlotProps {
  title: string;
  empty: string;
  files: File[];
  onChange: (files: File[]) => void;
}

function FileSlot({ title, empty, files, onChange }: SlotProps) {
  const take = (chosen: File[]) => chosen.length > 0 && onChange(chosen);
  const drop = (event: DragEvent) => {
    event.preventDefault();
    take([...(event.dataTransfer?.files ?? [])]);
  };
  return (
    <fieldset class="file-slot" aria-label={title} onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <div class="row">
        <strong class="grow">{title}</strong>
        {files.length > 0 && (
          <IconButton icon="close" label={`Remove the ${title.toLowerCase()}`} onClick={() => onChange([])} />
        )}
        <Button
          size="small"
          aria-label={`Choose the ${title.toLowerCase()}`}
          onClick={async () => take(await chooseFiles())}
        >
          Choose
        </Button>
      </div>
      {files.length === 0 && <span class="muted small">{empty}</span>}
      {files.map((file) => (
        <span key={file} class="small breakable">
          {file.name} <span class="muted">{formatBytes(file.size)}</span>
        </span>
      ))}
    </fieldset>
  );
}

export function DataPicker({ choice, filesOnly }: { choice: ReturnType<typeof useDataChoice>; filesOnly?: boolean }) {
  const { kind, setKind, files, setFiles, preview, summary } = choice;
  const change = (some: Partial<DataFiles>) => setFiles((now) => ({ ...now, ...some }));
  return (
    <>
      {!filesOnly && <Segmented label="Data" options={KINDS} value={kind} onChange={setKind} />}
      {kind === "mnist" ? (
        <p class="muted">
          70,000 handwritten digits of 28×28 pixels, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges: 55,000
          to train on, 5,000 as the dev set and 10,000 as the test set.
        </p>
      ) : (
        <div class="file-slots">
          {SETS.map(({ set, ...text }) => (
            <FileSlot
              key={set}
              {...text}
              files={files[set] ?? []}
              onChange={(chosen) => change({ [set]: chosen.length > 0 || set === "train" ? chosen : undefined })}
            />
          ))}
        </div>
      )}
      {preview && (
        <>
          <DataOptionFields files={files} summary={summary} error={preview.error} onChange={change} />
          <TaskStatus task={preview} label="Reading the data" />
          {summary && <DataPreview summary={summary} onIgnore={(ignore) => change({ ignore })} />}
        </>
      )}
    </>
  );
}
