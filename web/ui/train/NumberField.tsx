// A labelled number that is only passed on when it is valid.
import { useState } from "preact/hooks";
import { toFailure } from "../../api";
import { Field } from "../kit";

interface Props {
  label: string;
  value: number | undefined;
  /** If it rejects, the reason shows under the field. */
  onChange: (value: number) => unknown;
  /** With it, the field may be left empty. */
  onClear?: () => unknown;
  placeholder?: string;
  min?: number;
  max?: number;
  /** Allows fractions. */
  real?: boolean;
  /** Reports each keystroke, and not only Enter and leaving the field. */
  live?: boolean;
  hint?: string;
  disabled?: boolean;
}

export function NumberField(props: Props) {
  const { label, value, onChange, onClear, placeholder, min = 0, max, real, live, hint, disabled } = props;
  const [draft, setDraft] = useState<string>();
  const [problem, setProblem] = useState<string>();

  const commit = async (input: HTMLInputElement) => {
    if (!input.validity.valid) return setProblem(input.validationMessage);
    try {
      await (input.value === "" ? onClear?.() : onChange(input.valueAsNumber));
      setProblem(undefined);
      if (!live) setDraft((now) => (now === input.value ? undefined : now));
    } catch (error) {
      setProblem(toFailure(error).message);
    }
  };
  const alert = problem && (
    <span class="field-problem" role="alert">
      {problem}
    </span>
  );
  return (
    <Field label={label} hint={alert || hint}>
      {(id) => (
        <input
          id={id}
          type="number"
          class="number"
          required={!onClear}
          placeholder={placeholder}
          min={min}
          max={max ?? (real ? undefined : 1e9)}
          step={real ? "any" : 1}
          value={draft ?? value ?? ""}
          disabled={disabled}
          aria-invalid={Boolean(problem)}
          onInput={({ currentTarget }) => {
            setDraft(currentTarget.value);
            if (live) void commit(currentTarget);
          }}
          onChange={({ currentTarget }) => live || commit(currentTarget)}
          onBlur={() => live && !problem && setDraft(undefined)}
        />
      )}
    </Field>
  );
}
