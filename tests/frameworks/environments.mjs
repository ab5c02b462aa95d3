// A Python for each framework. They are apart because TensorFlow and PyTorch disagree about their dependencies.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { announce, fail, output, ROOT, run, unlessFresh } from "../../scripts/lib/shell.mjs";

const HOME = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "python");
const SETTINGS = { tensorflow: "TF_PYTHON", pytorch: "TORCH_PYTHON" };

function build(folder, python, requirements) {
  if (output("uv", ["--version"])) {
    run("uv", ["venv", "--clear", "--python", ">=3.11,<3.14", folder]);
    return run("uv", ["pip", "install", "--python", python, "--requirement", requirements]);
  }
  const fits = (name) => /^Python 3\.1[1-3]\./.test(output(name, ["--version"]) ?? "");
  const base = ["python3.11", "python3.12", "python3.13", "python3", "python"].find(fits);
  if (!base) fail("These tests need uv, or Python 3.11 to 3.13, on PATH.");
  run(base, ["-m", "venv", "--clear", folder]);
  run(python, ["-m", "pip", "install", "--quiet", "--requirement", requirements]);
}

/** The interpreter that the setting names, or else that of an environment built here once. */
export async function pythonFor(framework) {
  const given = process.env[SETTINGS[framework]];
  if (given) return given;
  const folder = join(HOME, framework);
  const python = join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const requirements = join(ROOT, `tests/frameworks/requirements-${framework}.txt`);
  await unlessFresh(join(folder, ".stamp"), [readFileSync(requirements)], () => {
    announce(`Building a Python environment for ${framework}, in ${folder}`);
    build(folder, python, requirements);
  });
  return python;
}
