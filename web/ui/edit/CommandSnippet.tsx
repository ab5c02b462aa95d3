// The export dialog's command line. Its code loads with the first export.
import type { Checkpoint, ExportFormat, ExportOptions, ExportPlan } from "../../api";
import { Code, useTask } from "../kit";

interface Props {
  checkpoint: Checkpoint;
  format: ExportFormat;
  options: ExportOptions;
  plan: ExportPlan;
}

export function CommandSnippet({ checkpoint, format, options, plan }: Props) {
  const { value } = useTask(async () => {
    const { repeat, commandLine } = await import("./command-line");
    return { repetition: await repeat(checkpoint.recipe), commandLine };
  }, [checkpoint]);
  const text = value?.repetition && value.commandLine(value.repetition, format, options, plan);
  if (!text) return null;
  return (
    <section class="stack tight" aria-label="Command">
      <h3 class="legend">Repeat it in a terminal</h3>
      <Code label="the command" text={text} />
    </section>
  );
}
