// Which classes are taken for which: a matrix while it fits, and a list of the commonest pairs beyond that.
import { formatCount } from "../../kit";

const LARGEST_MATRIX = 12;
const MOST_PAIRS = 12;

interface Props {
  /** `counts[label][predicted]` */
  counts: number[][];
  nameOf: (index: number) => string;
}

function Pairs({ counts, nameOf }: Props) {
  const pairs = counts
    .flatMap((row, label) =>
      row.flatMap((count, guess) => (count > 0 && guess !== label ? { label, guess, count } : [])),
    )
    .sort((a, b) => b.count - a.count);
  return (
    <table class="table small breakable" aria-label="Commonest confusions">
      <thead>
        <tr>
          <th>True</th>
          <th>Predicted</th>
          <th class="right">Examples</th>
        </tr>
      </thead>
      <tbody>
        {pairs.slice(0, MOST_PAIRS).map(({ label, guess, count }) => (
          <tr key={`${label} ${guess}`}>
            <td>{nameOf(label)}</td>
            <td>{nameOf(guess)}</td>
            <td class="right">{formatCount(count)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Confusion({ counts, nameOf }: Props) {
  const columns = (counts[0] ?? []).map((_, index) => nameOf(index));
  if (columns.length > LARGEST_MATRIX) return <Pairs counts={counts} nameOf={nameOf} />;
  // Mistakes are shaded against the commonest one, or the diagonal would drown them all.
  const worst = Math.max(1, ...counts.flatMap((row, label) => row.filter((_, guess) => guess !== label)));
  const hasLongNames = columns.some((name) => name.length > 2);
  return (
    <div class="stack tight">
      <h4 class="legend">Confusion: true in rows, predicted in columns</h4>
      <table
        class={`confusion ${hasLongNames ? "long-names" : ""}`}
        data-crowded={hasLongNames && columns.length > 4}
        style={{ "--columns": columns.length }}
        aria-label="Confusion matrix"
      >
        <thead>
          <tr>
            <td />
            {columns.map((name) => (
              <th key={name} scope="col" title={name}>
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {counts.map((row, label) => (
            <tr key={nameOf(label)}>
              <th scope="row" title={nameOf(label)}>
                {nameOf(label)}
              </th>
              {row.map((count, guess) => (
                <td
                  key={columns[guess]}
                  class={guess === label ? "hit" : count === 0 ? "muted" : "miss"}
                  style={{ "--share": `${Math.round(8 + (32 * Math.min(count, worst)) / worst)}%` }}
                  title={`${nameOf(label)} taken for ${columns[guess]}: ${formatCount(count)}`}
                >
                  {count > 9999 ? `${Math.round(count / 1000)}k` : count}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
