// The bar across the top: ways to open something, and where the work is being done and kept.
import { useEffect, useState } from "preact/hooks";
import { Badge, Button, formatBytes, Icon, IconButton, Menu } from "../kit";
import logo from "../logo.svg";
import { openSample, SAMPLES } from "../samples";
import { showStorageDialog } from "../sidebar/StorageDialog";
import { contactedHosts, current, isDrawerOpen, pickAndOpen, showTab, storageFailure, storageUse } from "../state";
import { backendInUse } from "../train";
import { showLinkDialog } from "./show-link-dialog";

function BackendBadge() {
  const [hasGpu, setHasGpu] = useState<boolean>();
  useEffect(() => {
    const asking = navigator.gpu?.requestAdapter().catch(() => null) ?? Promise.resolve(null);
    void asking.then((adapter) => setHasGpu(Boolean(adapter && !adapter.info.isFallbackAdapter)));
  }, []);
  const inUse = backendInUse.value;
  if (!inUse && hasGpu === undefined) return null;
  const isGpu = inUse ? inUse.backend === "webgpu" : hasGpu;
  const expected = hasGpu ? "Training can use this machine's GPU." : "This browser offers no hardware GPU.";
  return (
    <Badge title={inUse?.reason ?? expected}>
      <Icon name={isGpu ? "gpu" : "cpu"} size={13} />
      {isGpu ? "WebGPU" : "CPU"}
    </Badge>
  );
}

function PrivacyBadge() {
  const hosts = contactedHosts.value;
  if (hosts.length === 0) {
    return (
      <Badge tone="good" title="Files are read in this tab. Nothing is uploaded, and no other host has been contacted.">
        <Icon name="shield" size={13} />
        Local only
      </Badge>
    );
  }
  return (
    <Badge
      tone="info"
      title={`This tab reads the links that you opened from ${hosts.join(", ")}. Nothing is uploaded.`}
    >
      <Icon name="link" size={13} />
      <span class="truncate">
        <span class="badge-lead">Reads from </span>
        {hosts.length === 1 ? hosts[0] : `${hosts.length} hosts`}
      </span>
    </Badge>
  );
}

function goHome(): void {
  current.value = undefined;
  showTab("variables");
}

export function Header() {
  const stored = storageUse.value && `${formatBytes(storageUse.value.bytes)} stored`;
  return (
    <header class="header">
      <IconButton
        class="drawer-button"
        icon="sidebar"
        label="Checkpoints"
        aria-expanded={isDrawerOpen.value}
        onClick={() => {
          isDrawerOpen.value = !isDrawerOpen.value;
        }}
      />
      <h1>
        <button type="button" class="brand" title="Start page" onClick={goHome}>
          <img src={logo} alt="" width={24} height={24} />
          <span>Weightroom</span>
        </button>
      </h1>
      <Button icon="file" onClick={() => pickAndOpen()}>
        Open files
      </Button>
      <Button icon="folder" class="wide-only" onClick={() => pickAndOpen({ folder: true })}>
        Open folder
      </Button>
      <Button
        icon="link"
        class="open-link"
        aria-label="Open a link"
        title="Open a link"
        onClick={() => showLinkDialog()}
      >
        <span>Open a link</span>
      </Button>
      <Menu
        label="Samples"
        icon="question"
        variant="quiet"
        items={SAMPLES.map((sample) => ({ label: sample.question, onSelect: () => openSample(sample) }))}
      >
        Samples
      </Menu>
      <div class="header-status">
        <PrivacyBadge />
        <BackendBadge />
        <Button variant="quiet" size="small" icon="database" onClick={showStorageDialog}>
          {storageFailure.value ? "No storage" : (stored ?? "Storage")}
        </Button>
      </div>
    </header>
  );
}
