// The kinds of field that set a data option. Each passes its value on when it is finished, since that reads the files again.
import type { DataFiles, DataOptions, DataSummary } from "../../../api";
import { Field, SelectField } from "../../kit";

const AUTOMATIC = "Automatic";

export interface OptionProps {
  files: DataFiles;
  /** The last that these files gave. */
  summary: DataSummary | undefined;
  onChange: (change: DataOptions) => void;
}

interface Labelled<Value> {
  label: string;
  value: Value | undefined;
  onChange: (value: Value | undefined) => void;
}

/** `choices` has the values by what the page calls them. "Automatic" is undefined. */
export function ChoiceOption<Value>(props: Labelled<Value> & { choices: Record<string, Value> }) {
  const { label, value, choices, onChange } = props;
  const names = Object.keys(choices);
  return (
    <SelectField
      label={label}
      options={[AUTOMATIC, ...names].map((name) => ({ value: name, label: name }))}
      value={names.find((name) => choices[name] === value) ?? AUTOMATIC}
      onChange={(name) => onChange(choices[name])}
    />
  );
}

export function TextOption({ label, value = "", onChange }: Labelled<string>) {
  return (
    <Field label={label}>
      {(id) => (
        <input
          key={value}
          id={id}
          type="text"
          placeholder={AUTOMATIC}
          defaultValue={value}
          onChange={(event) => onChange(event.currentTarget.value.trim() || undefined)}
        />
      )}
    </Field>
  );
}

/** Names in an order, one on each line. */
export function ListOption({ label, value = [], onChange }: Labelled<string[]>) {
  const text = value.join("\n");
  const finish = (typed: string) => {
    const names = typed.split("\n").flatMap((line) => line.trim() || []);
    onChange(names.length > 0 ? names : undefined);
  };
  return (
    <Field label={label} hint="One on each line. The first is number 0." class="data-list">
      {(id) => (
        <textarea
          key={text}
          id={id}
          rows={Math.min(Math.max(value.length, 2), 6)}
          spellcheck={false}
          defaultValue={text}
          onChange={(event) => finish(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}
