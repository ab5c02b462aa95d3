// The time and the peak memory of the `weightroom` command, on a sparse safetensors file of 3 GB.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../scripts/lib/shell.mjs";
import { writeSafetensors } from "../browser/checkpoint/on-disk.mjs";

const REPORT_PEAK = `data:text/javascript,process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS))`;
const CASES = [
  ["ls", "in.safetensors"],
  ["check", "in.safetensors"],
  ["export", "in.safetensors", "-o", "out/m.safetensors"],
  ["export", "in.safetensors", "--cast", "bf16", "-o", "out/m.pt"],
];

const cwd = mkdtempSync(join(tmpdir(), "weightroom-bench-"));
try {
  writeSafetensors(join(cwd, "in.safetensors"), { a: [500, 1_000_000], b: [250, 1_000_000] });
  for (const args of CASES) {
    const start = performance.now();
    const command = ["--import", REPORT_PEAK, join(ROOT, "bin/weightroom.mjs"), ...args];
    const { status, stderr } = spawnSync(process.execPath, command, { cwd, encoding: "utf8" });
    const seconds = (performance.now() - start) / 1000;
    if (status !== 0) throw new Error(stderr);
    const megabytes = (Number(stderr.match(/peak (\d+)/)?.[1]) * 1024) / 1e6;
    console.log(`${args.join(" ")}: ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB at the peak`);
    rmSync(join(cwd, "out"), { recursive: true, force: true });
  }
} finally {
  rmSync(cwd, { recursive: true });
}
