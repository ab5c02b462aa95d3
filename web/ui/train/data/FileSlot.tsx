// The files of one set, chosen or dropped.
import { attempt, Button, chooseFiles, formatBytes, IconButton, plural } from "../../kit";
import { droppedFiles } from "./dropped-files";

/** More files than this are counted instead of listed. */
const MOST_LISTED = 4;

interface Props {
  title: string;
  /** Shown while there are no files. */
  empty: string;
  files: File[];
  onChange: (files: File[]) => void;
}

function FileNames({ files }: { files: File[] }) {
  const line = (name: string, bytes: number) => (
    <span key={name} class="small breakable">
      {name} <span class="muted">{formatBytes(bytes)}</span>
    </span>
  );
  const paths = files.map((file) => file.webkitRelativePath || file.name);
  if (files.length <= MOST_LISTED) return <>{files.map((file, at) => line(paths[at] ?? "", file.size))}</>;
  const [root, ...others] = new Set(paths.map((path) => path.split("/")[0]));
  const count = plural(files.length, "file");
  const bytes = files.reduce((total, { size }) => total + size, 0);
  return line(others.length === 0 ? `${root}: ${count}` : count, bytes);
}

export function FileSlot({ title, empty, files, onChange }: Props) {
  const take = (chosen: File[] = []) => chosen.length > 0 && onChange(chosen);
  const drop = async (event: DragEvent) => {
    event.preventDefault();
    const dropped = event.dataTransfer && droppedFiles(event.dataTransfer);
    if (dropped) take(await attempt("Reading the folder", () => dropped));
  };
  const name = title.toLowerCase();
  return (
    <fieldset class="file-slot" aria-label={title} onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <div class="row file-slot-title">
        <strong class="grow">{title}</strong>
        {files.length > 0 && <IconButton icon="close" label={`Remove the ${name}`} onClick={() => onChange([])} />}
      </div>
      {files.length === 0 ? <span class="muted small">{empty}</span> : <FileNames files={files} />}
      <div class="row file-slot-buttons">
        <Button size="small" aria-label={`Choose the ${name}`} onClick={async () => take(await chooseFiles())}>
          Choose
        </Button>
        <Button size="small" onClick={async () => take(await chooseFiles({ folder: true }))}>
          Choose a folder
        </Button>
      </div>
    </fieldset>
  );
}
