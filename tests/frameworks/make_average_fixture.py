"""Writes tests/fixtures/averages: three small checkpoints, and what NumPy makes of them as an average."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent.parent / "fixtures" / "averages"
WEIGHTS = {"equal": None, "weighted": [0.2, 0.3, 1.5]}

Arrays = dict[str, np.ndarray]


def checkpoint(seed: int) -> Arrays:
    random = np.random.default_rng(seed)
    # Magnitudes that differ widely make a sum in f32 come out differently.
    spread = 10.0 ** random.integers(-3, 4, (16, 12))
    return {
        "fc.weight": (random.normal(size=(16, 12)) * spread).astype(np.float32),
        "half.weight": random.normal(size=(8, 12)).astype(np.float16),
        "double.weight": random.normal(size=(4, 6)),
        "norm.running_var": random.uniform(size=16).astype(np.float32),
        "norm.num_batches_tracked": np.array(100 * seed),
        "global_step": np.array(1000 * seed),
        "optimizer.fc.weight.exp_avg": random.normal(size=(16, 12)).astype(np.float32),
    }


def average(parts: list[Arrays], weights: list[float] | None) -> Arrays:
    result = {name: last for name, last in parts[-1].items() if not name.startswith("optimizer.")}
    for name, last in result.items():
        if last.dtype.kind == "f":
            stacked = np.stack([part[name] for part in parts]).astype(np.float64)
            result[name] = np.average(stacked, axis=0, weights=weights).astype(last.dtype)
    return result


def main() -> None:
    parts = {f"part-{letter}": checkpoint(seed) for seed, letter in enumerate("abc", 1)}
    results = {name: average(list(parts.values()), weights) for name, weights in WEIGHTS.items()}
    FOLDER.mkdir(exist_ok=True)
    for name, arrays in (parts | results).items():
        np.savez(FOLDER / name, **arrays)
    files = [f"{name}.npz" for name in parts | results]
    (FOLDER / "expected.json").write_text(json.dumps({"files": files}) + "\n")


if __name__ == "__main__":
    main()
