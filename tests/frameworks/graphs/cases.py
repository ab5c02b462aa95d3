"""What the generators share: the data, the recipe, `expected.json` and the command line.

A case is a folder with a model's files and `data.npz`. If the framework trained the model, `trained/` has the same
files afterwards and `expected.json` each step's loss. Otherwise `y` is what the model gives for `x`.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

STEPS = 4
BATCH_SIZE = 5
TRAINED = Path("trained")

# NumPy's or a framework's.
Array = TypeVar("Array")
# Writes a case into the working directory.
Case = Callable[[], None]


@dataclass(frozen=True)
class Task:
    """`inputs` and `targets` are the shapes of one example, in the source's own layout."""

    inputs: tuple[int, ...]
    targets: tuple[int, ...] = ()
    classes: int = 0
    vocabulary: int = 0
    learning_rate: float = 0.05

    @property
    def loss(self) -> str:
        return "cross-entropy" if self.classes else "mse"

    def data(self, count: int = STEPS * BATCH_SIZE) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        if self.vocabulary:
            x = random.integers(0, self.vocabulary, (count, *self.inputs))
        else:
            x = random.standard_normal((count, *self.inputs), dtype=np.float32)
        if self.classes:
            labels = np.arange(count * int(np.prod(self.targets))) % self.classes
            return x, random.permutation(labels).reshape(count, *self.targets)
        return x, random.standard_normal((count, *self.targets), dtype=np.float32)


def batches(x: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    for start in range(0, len(x), BATCH_SIZE):
        yield x[start : start + BATCH_SIZE], y[start : start + BATCH_SIZE]


def write_expected(x: np.ndarray, y: np.ndarray, **expected: object) -> None:
    files = sorted(path.name for path in Path().iterdir() if path.is_file())
    np.savez_compressed("data.npz", x=x, y=y)
    Path("expected.json").write_text(json.dumps({"files": files, **expected}) + "\n")


def write_training(task: Task, x: np.ndarray, y: np.ndarray, before: float, losses: list[float], after: float) -> None:
    recipe = {"loss": task.loss, "batchSize": BATCH_SIZE, "learningRate": task.learning_rate}
    write_expected(x, y, **recipe, comparesWeights=any(TRAINED.iterdir()), before=before, losses=losses, after=after)


def run(cases: Mapping[str, Case]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("output", type=Path, help="the folder that receives a folder for each case")
    parser.add_argument("only", nargs="?", default="", help="a pattern for the names of the cases")
    arguments = parser.parse_args()
    for name, write in cases.items():
        if re.search(arguments.only, name):
            folder = arguments.output / name
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with contextlib.chdir(folder):
                write()
