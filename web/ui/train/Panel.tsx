import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props {
  title: string;
  /** Controls beside the title. */
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

/** A card that is a region of the page, named by its title. */
export function Panel({ title, tools, class: extra = "", children }: Props) {
  const id = useId();
  return (
    <section class={`card stack train-card ${extra}`} aria-labelledby={id}>
      <div class="row train-card-head">
        <h3 id={id}>{title}</h3>
        {tools}
      </div>
      {children}
    </section>
  );
}
