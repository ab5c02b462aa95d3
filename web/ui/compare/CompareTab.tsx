// How checkpoints differ: two of them in detail, or a whole run in time.
import "./compare.css";
import { lazy, Segmented } from "../kit";
import type { OpenCheckpoint } from "../state";
import { compareView, followCards } from "../timeline/series";
import { choosePair, Pair } from "./Pair";

const TimelineView = lazy(async () => (await import("../timeline/TimelineView")).TimelineView);

const VIEWS = [
  { value: "pair", label: "Two checkpoints" },
  { value: "timeline", label: "Timeline" },
] as const;

/** Puts newly opened checkpoints to use. More than two can only be meant for the timeline. */
export function compareCards(cards: OpenCheckpoint[]): void {
  choosePair(cards);
  if (cards.length > 2 || compareView.value === "timeline") followCards(cards);
}

export function CompareTab() {
  const view = compareView.value;
  const show = (next: typeof view) => {
    compareView.value = next;
  };
  return (
    <>
      <div class="panel-head compare-views">
        <Segmented label="What to compare" value={view} options={VIEWS} onChange={show} />
      </div>
      {view === "pair" ? <Pair onOpened={compareCards} /> : <TimelineView />}
    </>
  );
}
