// The variables of the checkpoint being restored from, to tick.
import { useMemo } from "preact/hooks";
import type { Checkpoint, Variable } from "../../../api";
import { Button, formatCount, formatShape, LongTable } from "../../kit";
import { isRestorable } from "./selection";

interface Props {
  source: Checkpoint;
  unticked: ReadonlySet<string>;
  onChange: (unticked: ReadonlySet<string>) => void;
}

export function SourceVariables({ source, unticked, onChange }: Props) {
  const variables = useMemo(() => source.variables.filter(isRestorable), [source]);
  const tick = ({ name, label = name }: Variable) => {
    const toggle = () => {
      const next = new Set(unticked);
      if (!next.delete(name)) next.add(name);
      onChange(next);
    };
    return (
      <label class="check" title={name}>
        <input type="checkbox" checked={!unticked.has(name)} onChange={toggle} />
        {label}
      </label>
    );
  };
  return (
    <>
      <div class="row">
        <span class="grow">
          {formatCount(variables.length - unticked.size)} of {formatCount(variables.length)} ticked
        </span>
        <Button size="small" onClick={() => onChange(new Set())}>
          All
        </Button>
        <Button size="small" onClick={() => onChange(new Set(variables.map(({ name }) => name)))}>
          None
        </Button>
      </div>
      <div class="restore-table">
        <LongTable
          label="Variables in the checkpoint"
          items={variables}
          columns={[
            { title: "Variable", width: "minmax(0, 1fr)", cell: tick },
            { title: "Shape", width: "90px", right: true, cell: ({ shape }) => formatShape(shape) },
          ]}
        />
      </div>
    </>
  );
}
