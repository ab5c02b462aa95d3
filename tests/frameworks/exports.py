"""The folders that run.mjs exports, and what they should hold."""

import base64
import contextlib
import hashlib
import json
import os
import unittest
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np

EXPORTS = Path(os.environ["EXPORTS"])
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints"
SHORT_NAMES = [("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c"), ("fn", "")]

# A dtype, a shape, and a hash of the bytes or the strings themselves.
Identity = tuple[str, list[int], Any]


def about(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "about.json").read_text(encoding="utf-8"))


def run_snippet(folder: Path) -> dict[str, Any]:
    """The names that the export's own snippet defines."""
    names: dict[str, Any] = {}
    with contextlib.chdir(folder):
        exec(about(folder)["snippet"], names)
    return names


def source_files(folder: Path) -> list[Path]:
    """The files that an export came from, the main one first."""
    return [Path(about(folder)["source"]) / name for name in about(folder)["files"]]


def exported_file(folder: Path) -> Path:
    (path,) = (path for path in folder.iterdir() if path.name != "about.json")
    return path


def identity(dtype: str, shape: tuple[int, ...], data: bytes) -> Identity:
    for long, short in SHORT_NAMES:
        dtype = dtype.replace(long, short)
    return dtype, list(shape), hashlib.sha256(data).hexdigest()


def array_identity(value: object) -> Identity:
    array = np.array(value, dtype=object) if isinstance(value, bytes) else np.asarray(value)
    if array.dtype == object:
        return "string", list(array.shape), [base64.b64encode(item).decode() for item in array.ravel()]
    return identity(array.dtype.name, array.shape, array.tobytes())


def identities(variables: list[dict[str, Any]]) -> dict[str, Identity]:
    return {it["name"]: (it["dtype"], it["shape"], it.get("strings_base64", it.get("sha256"))) for it in variables}


def saved(fixture: str | Path) -> dict[str, Identity]:
    """What a fixture's own framework read from it."""
    return identities(json.loads((FIXTURES / fixture / "expected.json").read_text(encoding="utf-8"))["variables"])


class Exports(unittest.TestCase):
    maxDiff = 2000

    def folders(self, pattern: str) -> Iterator[Path]:
        found = sorted(EXPORTS.glob(pattern))
        self.assertTrue(found, f"nothing was exported to {pattern}")
        print(f"{len(found)} exports in {pattern}")
        yield from found

    def assert_same_or_warned(self, folder: Path, exported: object, source: object) -> None:
        warnings = about(folder)["warnings"]
        if warnings and exported != source:
            print(f"{folder.relative_to(EXPORTS)} differs, and says: {' '.join(warnings)}")
        else:
            self.assertEqual(exported, source)

    def check_snippets(self, export_format: str, unless: Callable[[Path], bool] = lambda _: False) -> None:
        for folder in self.folders(f"edited/**/{export_format}"):
            if unless(folder):
                print(f"{folder.relative_to(EXPORTS)} is not run: {unless.__doc__}")
                continue
            with self.subTest(folder):
                loaded = run_snippet(folder).keys() & {"tensor", "tensors", "checkpoint", "model", "session"}
                self.assertTrue(loaded)

    def check_cases(
        self,
        export_format: str,
        identities_of: Callable[[dict[str, Any]], dict[str, Identity]],
        may_add: Container[str] = (),
    ) -> None:
        """`identities_of` takes the tensors that the snippet loads."""
        for folder in self.folders(f"cases/*/*/*/{export_format}"):
            with self.subTest(folder):
                found = identities_of(run_snippet(folder)["tensors"])
                wanted = identities(about(folder)["variables"])
                self.assertEqual({key: found[key] for key in found if key in wanted or key not in may_add}, wanted)
