// Narrows the table by name and by role, and folds it.
import type { Listing, ListQuery, Role, Summary } from "../../api";
import { Button, Chip, formatBytes, formatCount, Menu } from "../kit";
import type { OpenCheckpoint } from "../state";
import { Tree } from "./tree";

export const ROLE_GROUPS: { label: string; roles: Role[] }[] = [
  { label: "Weights", roles: ["weight"] },
  { label: "Buffers", roles: ["buffer"] },
  { label: "Optimizer", roles: ["slot", "optimizer"] },
  { label: "Other", roles: ["counter", "metadata"] },
];

export function totalOf(summary: Summary, roles: Role[], measure: "count" | "bytes"): number {
  return roles.reduce((sum, role) => sum + (summary.roles[role]?.[measure] ?? 0), 0);
}

interface Props {
  open: OpenCheckpoint;
  listing: Listing | undefined;
  isPatternBad: boolean;
}

export function FilterBar({ open, listing, isPatternBad }: Props) {
  const query = open.query.value;
  const { summary, variables } = open.checkpoint.value;
  const { roles = [] } = query;
  const isRegex = query.syntax === "regex";
  const foldAll = (isFolded: boolean) => {
    const tree = new Tree(listing?.rows ?? [], variables);
    const parents = [...tree.rows.keys()].filter((index) => tree.hasChildren(index));
    open.collapsed.value = tree.withFolded(new Set(), parents, isFolded);
  };
  const change = (changes: ListQuery) => {
    open.query.value = { ...query, ...changes };
  };
  // A match inside a folded group would be hidden.
  const narrow = (changes: ListQuery) => {
    open.collapsed.value = new Set();
    change(changes);
  };
  const isOn = (group: Role[]) => group.some((role) => roles.includes(role));
  const toggle = (group: Role[]) => {
    const next = isOn(group) ? roles.filter((role) => !group.includes(role)) : [...roles, ...group];
    narrow({ roles: next.length > 0 ? next : undefined });
  };
  const groups = ROLE_GROUPS.filter((group) => isOn(group.roles) || totalOf(summary, group.roles, "count") > 0);
  const troubled = [...open.troubled.value];

  return (
    <div class="row filter-bar">
      <div class="filter-box">
        <input
          type="text"
          aria-label="Filter variables"
          aria-invalid={isPatternBad}
          placeholder={isRegex ? "Filter: ^fc\\d+" : "Filter: bias, conv*"}
          autocapitalize="off"
          spellcheck={false}
          value={query.filter ?? ""}
          onInput={(event) => narrow({ filter: event.currentTarget.value })}
        />
        <Button
          class="filter-regex mono"
          aria-label="Regular expression"
          title="Filter by a regular expression"
          aria-pressed={isRegex}
          onClick={() => narrow({ syntax: isRegex ? "auto" : "regex" })}
        >
          .*
        </Button>
        <Menu
          label="View options"
          icon="settings"
          items={[
            { label: "Expand all", onSelect: () => foldAll(false) },
            { label: "Collapse all", onSelect: () => foldAll(true) },
            {
              label: query.flat ? "Show as a tree" : "Show as a flat list",
              onSelect: () => change({ flat: !query.flat }),
            },
            { label: "Keep the model's order", onSelect: () => change({ sort: "model", descending: false }) },
            { label: "Keep the file's order", onSelect: () => change({ sort: "file", descending: false }) },
          ]}
        />
      </div>
      {(groups.length > 1 || roles.length > 0) &&
        groups.map((group) => (
          <Chip
            key={group.label}
            label={group.label}
            count={totalOf(summary, group.roles, "count")}
            isOn={isOn(group.roles)}
            onToggle={() => toggle(group.roles)}
          />
        ))}
      {(troubled.length > 0 || query.only) && (
        <Chip
          label="Problems"
          count={troubled.length}
          isOn={Boolean(query.only)}
          onToggle={() => narrow({ only: query.only ? undefined : troubled })}
        />
      )}
      {listing && listing.total.count < summary.total.count && (
        <span class="muted small number" role="status">
          {formatCount(listing.total.count)} shown · {formatBytes(listing.total.bytes)}
        </span>
      )}
    </div>
  );
}
