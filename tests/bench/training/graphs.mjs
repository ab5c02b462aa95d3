// ResNet-18, an LSTM and a transformer beside their peers, and two cores beside one.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { browserSide, pythonSide, takeTurns } from "./sides.mjs";

/** The first side is compared with the second. A number is Weightroom on that many threads. */
export const GRAPH_ROWS = {
  "resnet18-forward": { model: "resnet18", task: "forward", batch: 4, examples: 16, sides: [1, "onnxruntime-web"] },
  resnet18: { model: "resnet18", task: "train", batch: 16, examples: 32, sides: [1, "pytorch"] },
  lstm: { model: "lstm", task: "train", batch: 32, examples: 1024, sides: [1, "pytorch"] },
  transformer: { model: "transformer", task: "train", batch: 32, examples: 1024, sides: [1, "pytorch"] },
  "resnet18-features": { model: "resnet18", task: "features", batch: 32, examples: 256, sides: [2, 1] },
};

/** Gives the seconds a step and the ratio of each side, and the examples in a step. */
export async function timeGraph(workload, seconds) {
  const folder = mkdtempSync(join(tmpdir(), "weightroom-bench-"));
  const python = pythonSide("native_graphs.py", folder, workload);
  await python.nextLine();
  const inBrowser = { script: "graph-contenders.js", mounts: { "/model/": folder } };
  const sides = [];
  for (const side of workload.sides) {
    if (side === "pytorch") sides.push(python);
    else if (typeof side === "string") sides.push(await browserSide(side, workload, inBrowser));
    else sides.push(await browserSide("weightroom", { ...workload, threads: side }, inBrowser));
  }
  const speeds = await takeTurns(sides, seconds);
  for (const side of new Set([python, ...sides])) await side.close();
  rmSync(folder, { recursive: true });
  return { speeds, examples: workload.task === "features" ? workload.examples : workload.batch };
}
