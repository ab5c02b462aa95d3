// Takes a file's URL or a model's name on the hub. It says which host it will ask, and asks nothing until told to.
import { useState } from "preact/hooks";
import { Button, Dialog, formatCount, Notice, plural, showDialog, TaskStatus, TextField, toast, useTask } from "../kit";
import { mirror, openLink } from "../state";

const HUB = "https://huggingface.co";
/** `name`, `owner/name` or `owner/name@revision`. An owner has no dot, which tells it from a host. */
const MODEL_NAME = /^([\w-]+(?:\/[\w.-]+)?)(?:@(\S+))?$/;
const MOST_ALTERNATIVES = 200;

function addressOf(typed: string): URL | undefined {
  const text = typed.trim();
  const [, model, revision] = text.match(MODEL_NAME) ?? [];
  let address = /^[\w-]+(\.[\w-]+)+\//.test(text) ? `https://${text}` : text;
  if (model) address = `${(mirror ?? HUB).replace(/\/$/, "")}/${model}`;
  if (revision) address += `/tree/${encodeURIComponent(revision)}`;
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

const fileOf = ({ pathname }: URL) => decodeURIComponent(pathname.replace(/^.*?\/resolve\/[^/]+\//, ""));

function offerAlternatives(alternatives: URL[]): void {
  const run = () => showDialog((close) => <LinkDialog offered={[]} alternatives={alternatives} onClose={close} />);
  const message = `This model has ${plural(alternatives.length, "other file")} of weights.`;
  toast(message, { tone: "info", action: { label: "Choose one", run } });
}

function Alternatives({ urls, onChoose }: { urls: URL[]; onChoose: (url: URL) => void }) {
  return (
    <ul class="plain-list link-alternatives" aria-label="The model's other files">
      {urls.slice(0, MOST_ALTERNATIVES).map((url) => (
        <li key={url.href}>
          <button type="button" class="link mono" onClick={() => onChoose(url)}>
            {fileOf(url)}
          </button>
        </li>
      ))}
      {urls.length > MOST_ALTERNATIVES && (
        <li class="muted">and {formatCount(urls.length - MOST_ALTERNATIVES)} more</li>
      )}
    </ul>
  );
}

interface Props {
  /** Links that came with the page's address, to be asked about one by one. */
  offered: string[];
  alternatives?: URL[];
  onClose: () => void;
}

export function LinkDialog({ offered, alternatives, onClose }: Props) {
  const [position, setPosition] = useState(0);
  const [text, setText] = useState(offered[0] ?? "");
  /** Each click makes a new object, and so a new try. */
  const [request, setRequest] = useState<{ address: URL }>();
  const address = addressOf(text);

  const goOn = () => {
    const next = offered[position + 1];
    if (next === undefined) return onClose();
    setPosition(position + 1);
    setText(next);
    setRequest(undefined);
  };
  const opening = useTask(
    (task) =>
      request &&
      openLink(request.address, task).then((opened) => {
        if (opened.alternatives.length > 0) offerAlternatives(opened.alternatives);
        goOn();
        return opened;
      }),
    [request],
  );
  const isBusy = request !== undefined && !opening.error;
  const type = (typed: string) => {
    setText(typed);
    setRequest(undefined);
  };
  const choose = (url: URL) => {
    setText(url.href);
    setRequest({ address: url });
  };
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" disabled={!address || isBusy}>
        Open
      </Button>
    </>
  );
  return (
    <Dialog title="Open a link" onClose={onClose} onSubmit={() => address && setRequest({ address })} actions={actions}>
      {offered.length > 0 && !request && (
        <Notice>The address of this page asks to open the link below. Nothing has been fetched yet.</Notice>
      )}
      {alternatives && <h3 class="legend">The model's other files of weights</h3>}
      {alternatives && <Alternatives urls={alternatives} onChoose={choose} />}
      <TextField
        mono
        label="A file's URL, or a model on Hugging Face"
        placeholder="openai-community/gpt2"
        value={text}
        invalid={text.trim() !== "" && !address}
        onChange={type}
      />
      <p class="muted small">
        {address ? (
          <>
            This tab will ask <strong>{address.host}</strong>, and any host that it redirects to, for the parts of the
            checkpoint that you look at. Nothing is uploaded.
          </>
        ) : (
          "Give a link that starts with https://, or a model's name such as owner/name or owner/name@revision."
        )}
      </p>
      <TaskStatus task={opening} label="Listing the variables" />
    </Dialog>
  );
}
