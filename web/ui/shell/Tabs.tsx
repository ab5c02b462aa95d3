// The four views, one at a time.
import { useRef } from "preact/hooks";
import { CompareTab } from "../compare/CompareTab";
import { Badge, Icon, type IconName } from "../kit";
import { MergeTab } from "../merge/MergeTab";
import { parts } from "../merge/parts";
import { activeTab, current, showTab, type Tab } from "../state";
import { RunStrip, TrainTab } from "../train";
import { VariablesTab } from "../variables/VariablesTab";
import { Welcome } from "./Welcome";

const TABS: { tab: Tab; label: string; icon: IconName }[] = [
  { tab: "variables", label: "Variables", icon: "tree" },
  { tab: "compare", label: "Compare", icon: "compare" },
  { tab: "merge", label: "Merge", icon: "merge" },
  { tab: "train", label: "Train", icon: "chart" },
];

function moveByKey(event: KeyboardEvent): void {
  const at = TABS.findIndex(({ tab }) => tab === activeTab.value);
  const to = { ArrowRight: (at + 1) % TABS.length, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
  const next = to === undefined ? undefined : TABS.at(to);
  if (!next) return;
  event.preventDefault();
  showTab(next.tab);
  document.getElementById(`tab-${next.tab}`)?.focus();
}

export function Tabs() {
  const active = activeTab.value;
  const open = current.value;
  // The Train tab keeps its forms and charts while another shows, but loads nothing until it is first asked for.
  const hasShownTrain = useRef(false);
  hasShownTrain.current ||= active === "train";
  const panel = (tab: Tab) =>
    ({ id: `panel-${tab}`, role: "tabpanel", "aria-labelledby": `tab-${tab}`, hidden: active !== tab }) as const;
  return (
    <main class="main">
      <div class="tabs" role="tablist" aria-label="Views" onKeyDown={moveByKey}>
        {TABS.map(({ tab, label, icon }) => (
          <button
            key={tab}
            id={`tab-${tab}`}
            type="button"
            role="tab"
            aria-selected={tab === active}
            aria-controls={`panel-${tab}`}
            tabIndex={tab === active ? 0 : -1}
            onClick={() => showTab(tab)}
          >
            <Icon name={icon} />
            {label}
            {tab === "merge" && parts.value.length > 0 && (
              <span aria-hidden="true">
                <Badge tone="info">{parts.value.length}</Badge>
              </span>
            )}
          </button>
        ))}
      </div>
      <RunStrip />
      <div class="panel" {...panel("variables")}>
        {active === "variables" && (open ? <VariablesTab key={open.id} open={open} /> : <Welcome />)}
      </div>
      <div class="panel" {...panel("compare")}>
        {active === "compare" && <CompareTab />}
      </div>
      <div class="panel" {...panel("merge")}>
        {active === "merge" && <MergeTab />}
      </div>
      <div class="panel train-panel" {...panel("train")}>
        {hasShownTrain.current && <TrainTab />}
      </div>
    </main>
  );
}
