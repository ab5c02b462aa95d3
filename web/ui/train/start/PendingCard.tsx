// A run on its way: the progress of loading it, or what stands in the way and how to get past that.
import type { Failure, TrainerOptions } from "../../../api";
import { Button, Notice, Progress } from "../../kit";
import { DataPicker, useDataChoice } from "../data/DataPicker";
import { NewHeadButton } from "../imported/NewHeadButton";
import { Remark } from "../imported/Remark";
import { Panel } from "../Panel";
import { isSavedRun, launch, newIdentity } from "../runs/launch";
import { wantBackend, wantedBackend } from "../runs/preferences";
import type { PendingRun, RunRequest } from "../runs/store";

const STAGES: Record<NonNullable<PendingRun["progress"]>["stage"], string> = {
  description: "Reading the model",
  engine: "Loading the training engine",
  data: "Loading the data",
  model: "Building the model",
};

/** A run saved here knows how its files are read, so only the files are asked for. */
const NEEDS_SAME_FILES = ["data-required", "data-changed"];
const NEEDS_OTHER_DATA = ["data-mismatch", "too-few-outputs", "invalid-data", "ambiguous-data"];

const needsData = ({ options }: RunRequest, { code }: Failure): boolean =>
  options.from !== undefined && [...NEEDS_SAME_FILES, ...NEEDS_OTHER_DATA].includes(code);

function Obstacle({ request, failure, cancel }: { request: RunRequest; failure: Failure; cancel: () => void }) {
  const { code, message } = failure;
  const { identity, options } = request;
  const wantsSameFiles = NEEDS_SAME_FILES.includes(code);
  const asksForData = needsData(request, failure);
  const files = options.data === "mnist" ? undefined : options.data;
  const data = useDataChoice(files ?? { train: [] }, !wantsSameFiles, options.from);
  const triedMnist = asksForData && !wantsSameFiles && options.data === undefined;
  const isOnGpu = (options.backend ?? wantedBackend.value) === "webgpu";

  // MNIST is not among the files that the picker shows.
  const chosen = data.files.train.length > 0 ? data.ready : (options.data ?? "mnist");

  const retry = (change: TrainerOptions = {}) => launch({ ...request, options: { ...options, ...change } });
  /** Leaves the run that it came from as it is. */
  const branch = (suffix: string, change: TrainerOptions = {}) =>
    launch({
      ...request,
      identity: newIdentity(`${identity.name} ${suffix}`, { name: identity.name, step: request.entry?.run?.step }),
      carriesOn: false,
      isChange: change.allowNewData,
      options: { ...options, ...change },
    });
  const useCpu = () => {
    wantBackend("auto");
    return retry({ backend: "cpu" });
  };

  return (
    <>
      <Notice tone={code === "data-required" || code === "data-mismatch" ? "info" : "bad"}>
        {triedMnist && "MNIST was tried first, and does not fit. "}
        {/* The module names its options, for which the buttons below stand. */}
        <Remark text={message.replace(/ \((newHead|allowNewData)\)/, "")} />
      </Notice>
      {asksForData && <DataPicker choice={data} filesOnly />}
      <div class="row start-actions">
        {asksForData && (
          <Button variant="primary" disabled={!data.ready} onClick={() => retry({ data: data.ready })}>
            Use this data
          </Button>
        )}
        {asksForData && !wantsSameFiles && <NewHeadButton request={request} data={data.ready} />}
        {code === "data-required" && <Button onClick={() => retry({ data: null })}>Predict without it</Button>}
        {code === "data-changed" && (
          <Button disabled={!chosen} onClick={() => branch("on new data", { data: chosen, allowNewData: true })}>
            Train on it anyway
          </Button>
        )}
        {code === "too-few-outputs" && (
          <Button disabled={!chosen} onClick={() => retry({ data: chosen, newHead: true })}>
            Replace the last layer
          </Button>
        )}
        {code === "run-busy" && (
          <Button variant="primary" onClick={() => branch("copy")}>
            Train a copy
          </Button>
        )}
        {!asksForData && code !== "run-busy" && isOnGpu && <Button onClick={useCpu}>Use the CPU</Button>}
        {!asksForData && code !== "unsupported-model" && <Button onClick={() => retry()}>Try again</Button>}
        <Button onClick={cancel}>Cancel</Button>
      </div>
    </>
  );
}

export function PendingCard({ pending: { request, progress, failure, cancel } }: { pending: PendingRun }) {
  const trouble = failure && (needsData(request, failure) ? "Choose the data for" : "Could not start");
  const stage = progress?.stage ?? "engine";
  const isImport = request.options.from && !isSavedRun(request.options.from);
  const doing = isImport && stage === "model" ? "Working out the model that fits the weights" : STAGES[stage];
  return (
    <Panel title={`${trouble ?? "Preparing"} "${request.identity.name}"`} class="start-screen">
      {failure ? (
        <Obstacle request={request} failure={failure} cancel={cancel} />
      ) : (
        <Progress label={doing} fraction={progress?.fraction} onCancel={cancel} />
      )}
    </Panel>
  );
}
