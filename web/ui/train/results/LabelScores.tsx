// How each yes-or-no answer fares.
import type { Analysis } from "../../../api";
import { formatCount, formatPercent } from "../../kit";

const MOST_LABELS = 40;

const share = (part: number, rest: number) => (part + rest > 0 ? formatPercent(part / (part + rest), 0) : "–");

export function LabelScores({ labels }: { labels: NonNullable<Analysis["labels"]> }) {
  return (
    <>
      <table class="table small scores" aria-label="Scores by label">
        <thead>
          <tr>
            <th>Label</th>
            <th class="right" title="Examples in which it holds">
              Holds
            </th>
            <th class="right" title="Of the examples answered yes, those that were right">
              Precision
            </th>
            <th class="right" title="Of the examples in which it holds, those that were found">
              Recall
            </th>
          </tr>
        </thead>
        <tbody>
          {labels.slice(0, MOST_LABELS).map(({ name, truePositives, falsePositives, falseNegatives }) => (
            <tr key={name}>
              <td>{name}</td>
              <td class="right">{formatCount(truePositives + falseNegatives)}</td>
              <td class="right">{share(truePositives, falsePositives)}</td>
              <td class="right">{share(truePositives, falseNegatives)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {labels.length > MOST_LABELS && <p class="muted small">And {formatCount(labels.length - MOST_LABELS)} more.</p>}
    </>
  );
}
