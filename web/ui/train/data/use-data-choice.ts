// The state of choosing data: which files, how they are read, and what was understood of them.
import { useRef, useState } from "preact/hooks";
import { type Checkpoint, type DataFiles, type DataOptions, type DataSummary, previewData } from "../../../api";
import { useTask } from "../../kit";
import { pending } from "../runs/store";
import { DATA_SAMPLES, type DataSample } from "./samples";

export type DataKind = "mnist" | "files" | DataSample["id"];
export type DataChoice = ReturnType<typeof useDataChoice>;

const NO_FILES: DataFiles = { train: [] };

const namesOf = (files: File[]): string => files.map(({ name }) => name).join("\n");

/** The options that say nothing of particular columns or classes, and so carry over to other files. */
function generalOptions({ devFraction, testFraction, splitSeed, scaling, missing }: DataOptions): DataOptions {
  return { devFraction, testFraction, splitSeed, scaling, missing };
}

/** A saved run would lend its own label and task to the files, so those that the preview shows are named. */
function asShown(files: DataFiles, { source, labels, task }: DataSummary): DataFiles {
  if (source !== "table" || labels.length === 0) return { ...files, task };
  return { ...files, task, label: labels.length > 1 ? labels : labels[0] };
}

/**
 * `ready` is the data once it is fit to train on. Without `previews`, any training file makes it so. `from` is the
 * checkpoint that training will start from.
 */
export function useDataChoice(initial?: DataFiles, previews = true, from?: Checkpoint) {
  const [kind, setKindAlone] = useState<DataKind>(initial ? "files" : "mnist");
  const [own, setOwn] = useState(initial ?? NO_FILES);
  const [sampled, setSampled] = useState(NO_FILES);
  const files = kind === "files" ? own : sampled;
  const setFiles = kind === "files" ? setOwn : setSampled;

  const hasFiles = kind !== "mnist" && files.train.length > 0;
  const reads = hasFiles && previews;
  const preview = useTask(
    ({ signal }) => (reads ? previewData(files, { from, signal, quick: true }) : undefined),
    [reads, files, from],
  );
  // Pictures are counted by their names first. Decoding them all takes longer, and training need not wait for it.
  const hasPictures = preview.value?.source === "pictures";
  // A run that is on its way decodes them itself, and two copies of the pixels would be held at once.
  const isStarting = pending.value !== undefined && !pending.value.failure;
  const check = useTask(
    ({ signal, onProgress }) => {
      if (!hasPictures || isStarting) return undefined;
      return previewData(files, {
        from,
        signal,
        onProgress: ({ stage, fraction }) => stage === "data" && onProgress(fraction ?? 0, 1),
      });
    },
    [preview.value, isStarting],
  );
  const summary = hasFiles ? (check.value ?? preview.latest) : undefined;

  // An option that makes the reading fail must not take away the controls that undo it.
  const lastRead = useRef<{ train: File[]; summary: DataSummary }>(undefined);
  if (preview.value) lastRead.current = { train: files.train, summary: preview.value };
  const layout = summary ?? (lastRead.current?.train === files.train ? lastRead.current.summary : undefined);

  const setKind = (next: DataKind) => {
    setKindAlone(next);
    setSampled(DATA_SAMPLES.find(({ id }) => id === next)?.load() ?? NO_FILES);
  };
  const change = (some: Partial<DataFiles>) =>
    setFiles((now) => {
      const isOtherData = some.train && namesOf(some.train) !== namesOf(now.train);
      return { ...(isOtherData ? { ...generalOptions(now), train: [], dev: now.dev, test: now.test } : now), ...some };
    });
  const isUsable = hasFiles && (!previews || preview.value !== undefined);
  const named = preview.value && from?.metadata["weightroom.run"] ? asShown(files, preview.value) : files;
  return {
    kind,
    setKind,
    useSample: (sample: DataSample) => setKind(sample.id),
    files,
    setFiles,
    change,
    preview: reads ? preview : undefined,
    check,
    summary,
    layout,
    ready: kind === "mnist" ? kind : isUsable ? named : undefined,
  };
}
