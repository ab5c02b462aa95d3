// A row for each weight with its norm and movement by step, and beside them one of those in full.
import { useMemo, useState } from "preact/hooks";
import type { Timeline, Track } from "../../api";
import { type Column, formatNumber, LongTable, type Sorting } from "../kit";
import { Histograms } from "./Histograms";
import { Line, StepChart } from "./StepChart";
import { placesOf } from "./steps";

type Measure = "norm" | "movement";

const valuesOf = ({ points }: Track, measure: Measure) => points.map((point) => point?.[measure] ?? undefined);
const lastNorm = (track: Track) => valuesOf(track, "norm").at(-1);

function largestMove(track: Track): number | undefined {
  const moves = valuesOf(track, "movement").filter((move) => move !== undefined);
  return moves.length > 0 ? Math.max(...moves) : undefined;
}

const formatNorm = (norm: number | undefined) => formatNumber(norm, 4);
const formatMove = (move: number | undefined) => (move === undefined ? "–" : `${formatNumber(move * 100, 3)}%`);

function columnsFor(timeline: Timeline, choose: (track: Track) => void): Column<Track>[] {
  const places = placesOf(timeline);
  const depths = new Map(timeline.tracks.map((track, depth) => [track, depth]));
  const name = (track: Track) => (
    <button type="button" class="link row-name truncate" title={track.label} onClick={() => choose(track)}>
      {track.label}
    </button>
  );
  const line = (title: string, measure: Measure): Column<Track> => ({
    title,
    width: "minmax(70px, 1fr)",
    cell: (track) => (
      <span class="timeline-spark" data-measure={measure}>
        <Line places={places} values={valuesOf(track, measure)} />
      </span>
    ),
  });
  const figure = (title: string, of: typeof lastNorm, format: typeof formatNorm): Column<Track> => ({
    title,
    width: "92px",
    right: true,
    cell: (track) => format(of(track)),
    compare: (a, b) => (of(b) ?? 0) - (of(a) ?? 0),
  });
  return [
    {
      title: "Variable",
      width: "minmax(130px, 2.4fr)",
      cell: name,
      compare: (a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0),
    },
    line("Norm", "norm"),
    figure("Last norm", lastNorm, formatNorm),
    line("Movement", "movement"),
    figure("Largest move", largestMove, formatMove),
  ];
}

export function Tracks({ timeline }: { timeline: Timeline }) {
  const { steps, tracks, firstTrouble } = timeline;
  const troubled = useMemo(
    () => new Set(steps.flatMap(({ troubles }) => troubles.map(({ variable }) => variable))),
    [timeline],
  );
  const firstTroubled = steps[firstTrouble ?? -1]?.troubles[0]?.variable;
  const [shown, setShown] = useState(tracks.find(({ name }) => name === firstTroubled) ?? tracks[0]);
  const [sorting, setSorting] = useState<Sorting>({ column: 0, isReversed: false });
  const columns = useMemo(() => columnsFor(timeline, setShown), [timeline]);
  const toneOf = (track: Track) => (track === shown ? "info" : troubled.has(track.name) ? "bad" : undefined);
  return (
    <div class="timeline">
      <LongTable
        label="Weights by step"
        columns={columns}
        items={tracks}
        sorting={sorting}
        onSort={setSorting}
        toneOf={toneOf}
        onActivate={setShown}
      />
      {shown && (
        <section class="stack timeline-detail" aria-label="One weight by step" tabIndex={0}>
          <h3 class="breakable">{shown.label}</h3>
          <div data-measure="norm">
            <StepChart title="Norm" timeline={timeline} values={valuesOf(shown, "norm")} format={formatNorm} />
          </div>
          <div data-measure="movement">
            <StepChart
              title="Movement, as a share of the norm"
              timeline={timeline}
              values={valuesOf(shown, "movement")}
              format={formatMove}
            />
          </div>
          <Histograms timeline={timeline} track={shown} />
        </section>
      )}
    </div>
  );
}
