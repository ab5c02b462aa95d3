// The panel beside the table: one variable, or else the checkpoint as a whole.
import "./inspector.css";
import { useEffect, useRef } from "preact/hooks";
import { IconButton } from "../kit";
import type { OpenCheckpoint } from "../state";
import { About } from "./About";
import { VariableView } from "./VariableView";

export function Inspector({ open }: { open: OpenCheckpoint }) {
  const name = open.inspected.value;
  const variable = name === undefined ? undefined : open.variablesByName.value.get(name);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => panel.current?.scrollTo(0, 0), [name, open.inspectedAt.value]);
  const close = () => {
    open.inspected.value = undefined;
    open.isInspectorRaised.value = false;
  };
  return (
    <section
      ref={panel}
      class="inspector"
      aria-label="Inspector"
      data-raised={open.isInspectorRaised.value}
      tabIndex={0}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <div class="inspector-title">
        <h3>
          <bdi>{variable ? (variable.label ?? variable.name) : "About this checkpoint"}</bdi>
        </h3>
        <IconButton class={variable ? "" : "narrow-only"} icon="close" label="Close the inspector" onClick={close} />
      </div>
      {variable ? (
        <VariableView key={variable} open={open} checkpoint={open.checkpoint.value} variable={variable} />
      ) : (
        <About open={open} />
      )}
    </section>
  );
}
