// The typical size of each layer's weights, from the first layer to the last.
import type { Figures } from "../../api";
import { formatNumber } from "../kit";

/** More bars would be thinner than a pixel. */
const MOST_BARS = 2000;

interface Props {
  layers: (Figures & { label: string })[];
  damaged: ReadonlySet<string>;
  onSelect: (name: string) => void;
}

export function ScaleChart({ layers, damaged, onSelect }: Props) {
  if (layers.length < 2 || layers.length > MOST_BARS) return null;
  const powers = layers.map(({ typical }) => Math.log10(typical));
  const lowest = Math.floor(Math.min(...powers) - 0.1);
  const highest = Math.ceil(Math.max(...powers));
  const title = "Typical magnitude of each layer's weights, from the first layer to the last, on a log scale";
  const select = ({ target }: MouseEvent) => {
    const name = (target as SVGElement).dataset.name;
    if (name !== undefined) onSelect(name);
  };
  return (
    <figure class="scale-chart muted small">
      <figcaption>{title}</figcaption>
      <div class="scale-axis number" aria-hidden="true">
        <span>{formatNumber(10 ** highest)}</span>
        <span>{formatNumber(10 ** lowest)}</span>
      </div>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the table below has a button for each bar. */}
      <svg role="img" aria-label={title} viewBox={`0 0 ${layers.length} 1`} preserveAspectRatio="none" onClick={select}>
        {layers.map(({ name, label, typical }, at) => {
          const height = (Math.log10(typical) - lowest) / (highest - lowest);
          return (
            <rect
              key={name}
              x={at + 0.1}
              y={1 - height}
              width={0.8}
              height={height}
              data-name={name}
              data-damaged={damaged.has(name)}
            >
              <title>{`${label}: ${formatNumber(typical, 3)}`}</title>
            </rect>
          );
        })}
      </svg>
    </figure>
  );
}
