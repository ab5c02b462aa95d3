// Labelled inputs.
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Labelled<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
  disabled?: boolean;
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  class?: string;
  /** Is given the id that the control must have. */
  children: (id: string) => ComponentChildren;
}

export function Field({ label, hint, class: extra = "", children }: FieldProps) {
  const id = useId();
  return (
    <div class={`field ${extra}`}>
      <label for={id}>{label}</label>
      {children(id)}
      {hint && <span class="muted small">{hint}</span>}
    </div>
  );
}

type Decoration = Pick<FieldProps, "hint" | "class">;
type TextProps = Labelled<string> &
  Decoration & { placeholder?: string; mono?: boolean; invalid?: boolean; autofocus?: boolean };

export function TextField({ label, hint, class: extra, onChange, mono, invalid, ...rest }: TextProps) {
  return (
    <Field label={label} hint={hint} class={extra}>
      {(id) => (
        <input
          id={id}
          type="text"
          class={mono ? "mono" : undefined}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          aria-invalid={invalid}
          onInput={(event) => onChange(event.currentTarget.value)}
          {...rest}
        />
      )}
    </Field>
  );
}

export interface Choice<Value extends string> {
  value: Value;
  label: string;
  disabled?: boolean;
}

type ChoiceProps<Value extends string> = Labelled<Value> & { options: readonly Choice<Value>[] };

/** A bare select, for where a label would not fit: `label` is only its accessible name. */
export function Select<Value extends string>(props: ChoiceProps<Value> & { id?: string }) {
  const { id, label, value, options, onChange, disabled } = props;
  return (
    <select
      id={id}
      aria-label={id ? undefined : label}
      value={value}
      disabled={disabled}
      onChange={(event) => onChange(event.currentTarget.value as Value)}
    >
      {options.map((option) => (
        <option key={option.value} value={option.value} disabled={option.disabled}>
          {option.label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<Value extends string>({ hint, class: extra, ...rest }: ChoiceProps<Value> & Decoration) {
  return (
    <Field label={rest.label} hint={hint} class={extra}>
      {(id) => <Select id={id} {...rest} />}
    </Field>
  );
}

/** Radio buttons drawn as one control. */
export function Segmented<Value extends string>({ label, value, options, onChange, disabled }: ChoiceProps<Value>) {
  const group = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value}>
          <input
            type="radio"
            name={group}
            checked={option.value === value}
            disabled={disabled || option.disabled}
            onChange={() => onChange(option.value)}
          />
          {option.label}
        </label>
      ))}
    </div>
  );
}

export function Checkbox({ label, value, onChange, disabled }: Labelled<boolean>) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}
