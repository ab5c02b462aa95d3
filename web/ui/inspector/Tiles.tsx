// Convolution kernels, and rows that are really images, as small pictures.
import { useState } from "preact/hooks";
import type { Description } from "../../api";
import { formatCount, TaskStatus, useTask } from "../kit";
import { Pager } from "./Pager";
import { ColourScale, Picture, rangeOf } from "./Picture";
import type { Subject } from "./VariableView";

const PAGE_SIZES = { kernels: 32, images: 20 };

export function Tiles({ checkpoint, variable, tiles }: Subject & { tiles: NonNullable<Description["tiles"]> }) {
  const [start, setStart] = useState(0);
  const count = PAGE_SIZES[tiles.kind];
  const task = useTask(
    async (options) => {
      const pictures = await checkpoint.tiles(variable.name, { start, count }, options);
      return { ...pictures, range: rangeOf(pictures.values) };
    },
    [checkpoint, variable, start],
  );
  const page = task.latest;
  const title = tiles.kind === "kernels" ? "Kernels" : `As ${tiles.height}×${tiles.width} images`;
  const area = tiles.height * tiles.width;
  return (
    <section class="stack tight" aria-label="Tiles">
      <div class="inspector-heading">
        <h4 class="eyebrow">{title}</h4>
        <span class="muted small number">
          {formatCount(start + 1)}–{formatCount(Math.min(tiles.count, start + count))} of {formatCount(tiles.count)}
        </span>
        <Pager noun={tiles.kind} start={start} size={count} total={tiles.count} onChange={setStart} />
      </div>
      <TaskStatus task={task} label="Drawing" />
      {page && (
        <>
          <div class={`tiles ${tiles.kind}`}>
            {page.labels.map((label, tile) => (
              <Picture
                key={label}
                {...page}
                values={page.values.subarray(tile * area, (tile + 1) * area)}
                label={label}
              />
            ))}
          </div>
          <ColourScale range={page.range} />
        </>
      )}
    </section>
  );
}
