// The layers and blocks that have a rate or a decay of their own.
import type { Block, LayerSettings } from "../../../api";
import { attempt, formatNumber, IconButton, Select } from "../../kit";
import { allBlocks, learningNames } from "../layers/rows";
import { NumberField } from "../NumberField";
import type { Run } from "../runs/run";
import { DEFAULT_DECAY } from "./optimizers";

/** Layers that are set together. An imported model may also name single variables. */
interface Group {
  title: string;
  names: string[];
}

/** Each block, outermost first, and then each layer. */
function groupsOf(run: Run): Group[] {
  const { outline } = run.setup.value;
  const ofBlock = (block: Block) => ({
    title: block.title,
    names: learningNames(run.model.value.layers, outline, block),
  });
  const blocks = [...allBlocks(outline.blocks), ...(outline.lastBlock ? [outline.lastBlock] : [])].map(ofBlock);
  const layers = run.layerNames.value.learning.map((name) => ({ title: name, names: [name] }));
  const titles = new Set<string>();
  return [...blocks.filter(({ names }) => names.length > 1), ...layers].filter(
    ({ title }) => !titles.has(title) && titles.add(title),
  );
}

/** The fewest groups that cover what is set, each of layers that are set alike. */
function groupsInUse(groups: Group[], own: Record<string, LayerSettings>): Group[] {
  const left = new Set(Object.keys(own));
  const spell = (name: string) => `${own[name]?.learningRate} ${own[name]?.weightDecay}`;
  const used: Group[] = [];
  for (const group of groups) {
    if (!group.names.every((name) => left.has(name)) || new Set(group.names.map(spell)).size > 1) continue;
    used.push(group);
    for (const name of group.names) left.delete(name);
  }
  return [...used, ...[...left].map((name) => ({ title: name, names: [name] }))];
}

/** Gives some layers the same settings, or with none takes theirs away. */
export function setOwnRates(run: Run, names: string[], settings?: LayerSettings): Promise<void> {
  const others = Object.entries(run.setup.value.settings.layerSettings).filter(([name]) => !names.includes(name));
  const changed = settings ? names.map((name) => [name, settings]) : [];
  return run.configure({ layerSettings: Object.fromEntries([...others, ...changed]) });
}

export function OwnRates({ run }: { run: Run }) {
  const { layerSettings, optimizer } = run.setup.value.settings;
  const groups = groupsOf(run);
  const inUse = groupsInUse(groups, layerSettings);
  const choices = groups.filter((group) => !inUse.includes(group)).map(({ title }) => ({ value: title, label: title }));
  const add = (title: string) => {
    const names = groups.find((group) => group.title === title)?.names ?? [];
    const learningRate = Number((optimizer.learningRate / 10).toPrecision(3));
    return attempt("Setting the rate", () => setOwnRates(run, names, { learningRate }));
  };
  const row = ({ title, names }: Group) => {
    const own = layerSettings[names[0] ?? ""];
    const field = (key: keyof LayerSettings, usual: number) => ({
      real: true,
      value: own?.[key],
      placeholder: formatNumber(usual),
      onChange: (value: number) => setOwnRates(run, names, { ...own, [key]: value }),
      onClear: () => setOwnRates(run, names, { ...own, [key]: undefined }),
    });
    return (
      <li key={title} aria-label={title}>
        <strong class="truncate" title={title}>
          {title}
        </strong>
        <NumberField label="Rate" {...field("learningRate", optimizer.learningRate)} />
        <NumberField label="Decay" {...field("weightDecay", optimizer.weightDecay ?? DEFAULT_DECAY[optimizer.name])} />
        <IconButton
          icon="close"
          label={`Train ${title} as the rest`}
          onClick={() => attempt("Setting the rate", () => setOwnRates(run, names))}
        />
      </li>
    );
  };
  const prompt = "Give a layer or block its own rate…";
  return (
    <div class="stack tight">
      {inUse.length > 0 && (
        <ul class="plain-list own-rates" aria-label="Own rates">
          {inUse.map(row)}
        </ul>
      )}
      <div>
        <Select label={prompt} options={[{ value: "", label: prompt }, ...choices]} value="" onChange={add} />
      </div>
    </div>
  );
}
