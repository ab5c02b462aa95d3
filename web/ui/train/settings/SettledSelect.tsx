// A choice that may be refused.
import { useState } from "preact/hooks";
import { type Choice, SelectField } from "../../kit";

interface Props<Value extends string> {
  label: string;
  options: Choice<Value>[];
  value: Value;
  onChange: (value: Value) => Promise<unknown>;
}

/** Shows what was chosen until `onChange` has settled, and then what holds. */
export function SettledSelect<Value extends string>({ value, onChange, ...rest }: Props<Value>) {
  const [wanted, setWanted] = useState<Value>();
  const choose = (next: Value) => {
    setWanted(next);
    void onChange(next).finally(() => setWanted(undefined));
  };
  return <SelectField {...rest} value={wanted ?? value} onChange={choose} />;
}
