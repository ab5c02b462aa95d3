// The settings of one layer.
import type { Layer, Padding } from "../../../api";
import { Checkbox, SelectField, TextField } from "../../kit";
import { NumberField } from "../NumberField";

const USUAL_PADDINGS: Padding[] = [0, "same", 1, 2, 3, 4, 5];

export function LayerFields({ layer, onChange }: { layer: Layer; onChange: (layer: Layer) => void }) {
  const set = (key: string) => (value: unknown) => onChange({ ...layer, [key]: value });
  const whole = (label: string, key: string, value: number) => (
    <NumberField label={label} live min={1} value={value} onChange={set(key)} />
  );
  const real = (label: string, key: string, value: number) => (
    <NumberField label={label} live real value={value} onChange={set(key)} />
  );
  const padding = (value: Padding = 0) => (
    <SelectField
      label="Padding"
      options={[...new Set([...USUAL_PADDINGS, value])].map((one) => ({ value: `${one}`, label: `${one}` }))}
      value={`${value}`}
      onChange={(text) => set("padding")(text === "same" ? text : Number(text))}
    />
  );
  return (
    <div class="layer-fields">
      {"name" in layer && <TextField label="Name" mono class="layer-name" value={layer.name} onChange={set("name")} />}
      {layer.type === "dense" && whole("Units", "units", layer.units)}
      {layer.type === "conv2d" && (
        <>
          {whole("Filters", "filters", layer.filters)}
          {whole("Kernel", "kernel", layer.kernel)}
          {whole("Stride", "stride", layer.stride ?? 1)}
          {padding(layer.padding)}
        </>
      )}
      {(layer.type === "dense" || layer.type === "conv2d") && (
        <Checkbox label="Bias" value={layer.bias ?? true} onChange={set("bias")} />
      )}
      {layer.type === "batchnorm" && (
        <>
          {real("Epsilon", "epsilon", layer.epsilon ?? 1e-5)}
          {real("Momentum", "momentum", layer.momentum ?? 0.1)}
        </>
      )}
      {"size" in layer && (
        <>
          {whole("Size", "size", layer.size)}
          {whole("Stride", "stride", layer.stride ?? layer.size)}
          {padding(layer.padding)}
        </>
      )}
      {layer.type === "dropout" && real("Rate", "rate", layer.rate)}
    </div>
  );
}
