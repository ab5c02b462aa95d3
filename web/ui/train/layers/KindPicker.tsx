// The ways to choose a kind of layer.
import "./layers.css";
import type { LayerKindInfo } from "../../../api";
import { Button, Dialog, type MenuItem, showDialog } from "../../kit";

type Choose = (kind: LayerKindInfo) => void;

/** The first group holds the commonest kinds. */
function groupsOf(kinds: LayerKindInfo[]): [string, LayerKindInfo[]][] {
  const titles = [...new Set(kinds.map(({ group }) => group))];
  return titles.map((title) => [title, kinds.filter(({ group }) => group === title)]);
}

function showAllKinds(kinds: LayerKindInfo[], choose: Choose): void {
  showDialog((close) => {
    const take = (kind: LayerKindInfo) => {
      close();
      choose(kind);
    };
    return (
      <Dialog title="Choose a layer" wide onClose={close}>
        <div class="kind-groups">
          {groupsOf(kinds).map(([title, members]) => (
            <section key={title} aria-label={title}>
              <h3 class="eyebrow">{title}</h3>
              {members.map((kind) => (
                <Button key={kind.type} variant="quiet" size="small" onClick={() => take(kind)}>
                  {kind.title}
                </Button>
              ))}
            </section>
          ))}
        </div>
      </Dialog>
    );
  });
}

/** A menu of the common kinds, which leads on to all of them. */
export function kindItems(kinds: LayerKindInfo[], choose: Choose): MenuItem[] {
  const offered = kinds.filter((kind) => kind.offered);
  const common = offered.filter(({ group }) => group === offered[0]?.group);
  return [
    ...common.map((kind) => ({ label: kind.title, onSelect: () => choose(kind) })),
    { label: "All kinds…", icon: "layers", onSelect: () => showAllKinds(offered, choose) },
  ];
}

interface SelectProps {
  label: string;
  kinds: LayerKindInfo[];
  value: LayerKindInfo;
  onChange: Choose;
}

export function KindSelect({ label, kinds, value, onChange }: SelectProps) {
  const choose = (type: string) => onChange(kinds.find((kind) => kind.type === type) ?? value);
  return (
    <select aria-label={label} value={value.type} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      {groupsOf(kinds.filter((kind) => kind.offered || kind === value)).map(([title, members]) => (
        <optgroup key={title} label={title}>
          {members.map((kind) => (
            <option key={kind.type} value={kind.type}>
              {kind.title}
            </option>
          ))}
        </optgroup>
      ))}
    </select>
  );
}
