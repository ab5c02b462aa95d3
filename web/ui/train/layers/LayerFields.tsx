// The options of one layer, as the catalog describes them.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Layer, LayerField } from "../../../api";
import { Checkbox, Field, SelectField } from "../../kit";
import { type Notation, notationOf } from "./notation";

interface WrittenProps {
  label: string;
  notation: Notation;
  value: unknown;
  /** What holds while the field is empty. Without it, the field must be filled. */
  usual?: string;
  isRoomy?: boolean;
  onChange: (value: unknown) => void;
}

/** Text that cannot be read is not passed on, and the browser then refuses to submit the form. */
export function WrittenField({ label, notation, value, usual, isRoomy, onChange }: WrittenProps) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<{ text: string; isValid: boolean }>();
  const problem = typed?.isValid === false ? notation.example : "";
  useEffect(() => input.current?.setCustomValidity(problem), [problem]);
  const type = (text: string) => {
    const read = text.trim() === "" ? undefined : notation.read(text.trim());
    const isValid = read !== undefined || (text.trim() === "" && usual !== undefined);
    setTyped({ text, isValid });
    if (isValid) onChange(read);
  };
  return (
    <Field label={label} class={isRoomy ? "roomy" : ""} hint={problem && <span class="field-problem">{problem}</span>}>
      {(id) => (
        <input
          ref={input}
          id={id}
          type="text"
          class="number"
          autocomplete="off"
          autocapitalize="off"
          placeholder={usual}
          value={typed?.text ?? (value === undefined ? "" : notation.write(value))}
          aria-invalid={problem !== ""}
          onInput={({ currentTarget }) => type(currentTarget.value)}
          onBlur={() => problem || setTyped(undefined)}
        />
      )}
    </Field>
  );
}

const LONGEST_NARROW_LABEL = 8;
const UNSET = "";

function Option({ field, value, onChange }: { field: LayerField; value: unknown; onChange: (value: unknown) => void }) {
  const { kind, label, choices, default: usual } = field;
  if (kind === "flag" && typeof usual === "boolean") {
    return <Checkbox label={label} value={Boolean(value ?? usual)} onChange={onChange} />;
  }
  if (kind === "flag" || kind === "choice") {
    const flags = [
      { value: "true", label: "yes" },
      { value: "false", label: "no" },
    ];
    const listed = kind === "flag" ? flags : choices.map((choice) => ({ value: choice, label: choice }));
    const hasUsual = choices.includes(`${usual}`);
    const chosen = (text: string) => (kind === "flag" ? text === "true" : text);
    return (
      <SelectField
        label={label}
        class="roomy"
        options={hasUsual ? listed : [{ value: UNSET, label: `${usual}` }, ...listed]}
        value={`${value ?? (hasUsual ? usual : UNSET)}`}
        onChange={(text) => onChange(text === UNSET ? undefined : chosen(text))}
      />
    );
  }
  const isRoomy = label.length > LONGEST_NARROW_LABEL || ["real", "list", "pairs", "text"].includes(kind);
  return (
    <WrittenField
      label={label}
      notation={notationOf(field)}
      value={value}
      usual={usual?.toString()}
      isRoomy={isRoomy}
      onChange={onChange}
    />
  );
}

export const optionOf = (layer: Layer, key: string): unknown => (layer as Record<string, unknown>)[key];

/** The layer with one option changed, or left out if `value` is undefined. */
export function withOption(layer: Layer, key: string, value: unknown): Layer {
  const options = Object.entries({ ...layer, [key]: value }).filter(([, option]) => option !== undefined);
  return Object.fromEntries(options) as Layer;
}

export function LayerFields(props: { fields: LayerField[]; layer: Layer; onChange: (layer: Layer) => void }) {
  const { fields, layer, onChange } = props;
  return (
    <>
      {fields.map((field) => (
        <Option
          key={field.key}
          field={field}
          value={optionOf(layer, field.key)}
          onChange={(value) => onChange(withOption(layer, field.key, value))}
        />
      ))}
    </>
  );
}
