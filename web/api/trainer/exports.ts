// The exports of a run that need its layers: ONNX, and a PyTorch module beside its weights.
import type { Exporter } from "../checkpoint/handle";
import type { Checkpoint, ExportOptions, ExportPlan, Task } from "../checkpoint/types";
import { toFailure } from "../errors";
import { inOwnWorker } from "./connection";
import { readSource } from "./source";
import { openFile } from "./supervisor";

const BINARY = { type: "application/octet-stream" };

export interface OnnxExport {
  bytes: Uint8Array<ArrayBuffer>;
  /** `bytes` is not the file yet, but a checkpoint that holds the graph which the model came from. */
  isSource: boolean;
  snippet?: string;
  webSnippet?: string;
  notes: string[];
}

export function exporterOfRun(checkpoint: Checkpoint, format: string, plain: Exporter): Exporter {
  if (!checkpoint.metadata["weightroom.model"]) return plain;
  if (format === "onnx") return onnxExporter(checkpoint);
  return format === "pytorch" ? moduleExporter(checkpoint, plain) : plain;
}

function onnxExporter(checkpoint: Checkpoint): Exporter {
  const prepare = async (options: ExportOptions & Task): Promise<Exporter> => {
    const source = await readSource(checkpoint, ({ role }) => role !== "slot", options);
    // The viewer knows how to make a name safe, and give it its extension once.
    const [weights] = (await checkpoint.planExport("safetensors", { name: options.name })).files;
    const name = `${weights?.name.replace(/(\.onnx)?\.safetensors$/, "") ?? "model"}.onnx`;
    const made: OnnxExport = await inOwnWorker((host) => host.onnx(source, name), signalOf(options));
    const { bytes, isSource, ...described } = made;
    if (isSource) {
      const original = await openFile(bytes, "model");
      const named = { ...options, name };
      const plan = async () => {
        const own = await original.planExport("onnx", named);
        return { ...own, ...described, notes: [...described.notes, ...own.notes] };
      };
      return { plan, write: () => original.export("onnx", named) };
    }
    const files = [{ name, bytes: bytes.length }];
    const plan = {
      snippet: "",
      ...described,
      files,
      bytes: bytes.length,
      blockers: [],
      warnings: [],
      canNest: false,
      canLabel: false,
    };
    return { plan: async () => plan, write: async () => [new File([bytes], name, BINARY)] };
  };
  return {
    plan: async (options) => (await prepare(options)).plan(options),
    write: async (options) => (await prepare(options)).write(options),
  };
}

function signalOf({ signal }: Task) {
  return signal ? { signal } : {};
}

function moduleExporter(checkpoint: Checkpoint, plain: Exporter): Exporter {
  const moduleFile = async () => {
    const { metadata } = checkpoint;
    return new File([await inOwnWorker((host) => host.pytorchModule(metadata))], "model.py", BINARY);
  };
  return {
    async plan(options) {
      const plan = await plain.plan(options);
      if (!options.module) return plan;
      try {
        return withModule(plan, await moduleFile());
      } catch (error) {
        return { ...plan, blockers: [...plan.blockers, { file: "model.py", ...toFailure(error) }] };
      }
    },
    async write(options) {
      if (!options.module) return plain.write(options);
      const files = [...(await plain.write({ ...options, zip: false })), await moduleFile()];
      return options.zip ? [await zipped(files)] : files;
    },
  };
}

function withModule(plan: ExportPlan, module: File): ExportPlan {
  const weights = JSON.stringify(plan.files[0]?.name);
  const snippet = [
    "import torch",
    "from model import Model",
    "",
    "model = Model().eval()",
    `state = torch.load(${weights})`,
    "model.load_state_dict({name: state[name] for name in model.state_dict()})",
  ].join("\n");
  const files = [...plan.files, { name: module.name, bytes: module.size }];
  return { ...plan, files, bytes: plan.bytes + module.size, snippet };
}

async function zipped(files: File[]): Promise<File> {
  const { BlobReader, BlobWriter, ZipWriter } = await import("@zip.js/zip.js/lib/zip-core-custom.js");
  const zip = new ZipWriter(new BlobWriter(), { level: 0, useWebWorkers: false });
  for (const file of files) await zip.add(file.name, new BlobReader(file));
  return new File([await zip.close()], `${files[0]?.name.replace(/\.\w+$/, "")}.zip`, BINARY);
}
