// Chooses what to train on: MNIST, a sample, or the user's own files with a preview of how they are read.
import "./data.css";
import { Button, download, Segmented, TaskStatus } from "../../kit";
import { ColumnUses } from "./ColumnUses";
import { DataOptionFields, ReadingOptions } from "./DataOptionFields";
import { DataPreview } from "./DataPreview";
import { FileSlot } from "./FileSlot";
import { DATA_SAMPLES, type DataSample } from "./samples";
import type { DataChoice, DataKind } from "./use-data-choice";

export { useDataChoice } from "./use-data-choice";

const KINDS: { value: DataKind; label: string }[] = [
  { value: "mnist", label: "MNIST" },
  ...DATA_SAMPLES.map(({ id, title }) => ({ value: id, label: title })),
  { value: "files", label: "Your own files" },
];

const SETS = [
  {
    set: "train",
    title: "Training set",
    empty: "A table (CSV, TSV), arrays (.npz, IDX), or a folder or zip of pictures with a subfolder for each class",
  },
  { set: "dev", title: "Dev set", empty: "Optional. Without one, it is split off the training set." },
  { set: "test", title: "Test set", empty: "Optional." },
] as const;

function SampleNote({ sample, files }: { sample: DataSample; files: File[] }) {
  return (
    <div class="row">
      <p class="muted grow data-sample">{sample.description}</p>
      <Button size="small" icon="download" onClick={() => files[0] && download(files[0], sample.fileName)}>
        Download the table
      </Button>
    </div>
  );
}

function OwnFiles({ choice, offersSamples }: { choice: DataChoice; offersSamples: boolean }) {
  const { files, change, setFiles } = choice;
  return (
    <>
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
      {offersSamples && files.train.length === 0 && (
        <div class="row">
          <span class="muted small">Or a sample:</span>
          {DATA_SAMPLES.map((sample) => (
            <Button key={sample.id} size="small" variant="quiet" onClick={() => setFiles(sample.load())}>
              {sample.title}
            </Button>
          ))}
        </div>
      )}
    </>
  );
}

export function DataPicker({ choice, filesOnly = false }: { choice: DataChoice; filesOnly?: boolean }) {
  const { kind, setKind, files, change, preview, check, summary, layout } = choice;
  const sample = DATA_SAMPLES.find(({ id }) => id === kind);
  return (
    <>
      {!filesOnly && (
        <div class="data-kinds">
          <Segmented label="Data" options={KINDS} value={kind} onChange={setKind} />
        </div>
      )}
      {kind === "mnist" && (
        <p class="muted">
          70,000 handwritten digits of 28×28 pixels, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges: 55,000
          to train on, 5,000 as the dev set and 10,000 as the test set.
        </p>
      )}
      {sample && <SampleNote sample={sample} files={files.train} />}
      {kind === "files" && <OwnFiles choice={choice} offersSamples={filesOnly} />}
      {preview && (
        <>
          <DataOptionFields files={files} summary={layout} onChange={change} />
          <TaskStatus task={preview} label="Reading the data" />
          {summary && <DataPreview summary={summary} />}
          <TaskStatus task={check} label="Checking every picture" />
          {layout && <ColumnUses files={files} summary={layout} onChange={change} />}
          <ReadingOptions files={files} summary={layout} onChange={change} isOpen={Boolean(preview.error)} />
        </>
      )}
    </>
  );
}
