// The edits that take one click: dropping the optimizer's state, and taking out the model alone.
import type { Checkpoint, StateDict } from "../../api";
import { attempt, Button, plural } from "../kit";
import type { OpenCheckpoint } from "../state";

function Strip({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const { strip } = checkpoint.summary;
  if (!strip) return null;
  return (
    <div class="strip">
      <Button icon="strip" onClick={() => attempt("Stripping", async () => open.edit(await checkpoint.strip()))}>
        Strip optimizer state
      </Button>
      <p class="muted small">
        {strip.saves} {strip.costs}
      </p>
    </div>
  );
}

/** Each name without the prefix, so that ticks can follow. */
function renamesOf({ variables }: Checkpoint, prefix: string): Map<string, string> {
  const inside = variables.filter(({ name }) => name.startsWith(prefix));
  return new Map(inside.map(({ name }) => [name, name.slice(prefix.length)]));
}

function BareStateDict({ open }: { open: OpenCheckpoint }) {
  const checkpoint = open.checkpoint.value;
  const [likeliest, ...others] = checkpoint.summary.stateDicts;
  if (!likeliest) return null;
  const take = ({ prefix }: StateDict) =>
    attempt("Taking the model out", async () =>
      open.edit(await checkpoint.bareStateDict(prefix), renamesOf(checkpoint, prefix)),
    );
  return (
    <div class="strip">
      <Button icon="layers" onClick={() => take(likeliest)}>
        Bare state_dict
      </Button>
      <p class="muted small">
        Keeps only the model's {plural(likeliest.count, "variable")}, without{" "}
        {likeliest.prefix ? <code>{likeliest.prefix}</code> : "wrappers"} in their names, for load_state_dict.
        {others.length > 0 && " Or take what is under"}
        {others.map((other) => (
          <span key={other.prefix}>
            {" "}
            <button type="button" class="link" onClick={() => take(other)}>
              {other.prefix}
            </button>
          </span>
        ))}
      </p>
    </div>
  );
}

export function Shortcuts({ open }: { open: OpenCheckpoint }) {
  return (
    <>
      <Strip open={open} />
      <BareStateDict open={open} />
    </>
  );
}
