"""Checks what run-exports.mjs wrote: each export gives the page's outputs from raw inputs, and its snippet runs."""

import contextlib
import io
import json
import os
import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
import torch

CASES = {path.parent: json.loads(path.read_text()) for path in Path(os.environ["EXPORTS"]).glob("*/about.json")}


def run_snippet(folder: Path, snippet: str) -> dict:
    names = {}
    sys.modules.pop("model", None)
    sys.path.insert(0, str(folder))
    try:
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
            exec(snippet, names)
    finally:
        sys.path.pop(0)
    return names


def inputs_of(about: dict) -> np.ndarray:
    return np.array(about["inputs"], np.float32).reshape(-1, *about["shape"])


class RunExports(unittest.TestCase):
    def assert_same_outputs(self, outputs: np.ndarray, about: dict) -> None:
        np.testing.assert_allclose(np.ravel(outputs), about["outputs"], rtol=1e-4, atol=1e-5)

    def test_onnx(self) -> None:
        self.assertGreater(len(CASES), 30)
        for folder, about in CASES.items():
            with self.subTest(folder.name):
                onnx.checker.check_model(folder / "model.onnx", full_check=True)
                names = run_snippet(folder, about["snippet"])
                session = names["session"]
                feeds = {session.get_inputs()[0].name: inputs_of(about)}
                self.assert_same_outputs(session.run(None, feeds)[0], about)
                self.assertEqual(json.loads(names["metadata"].get("classes", "[]")), about["classes"])

    def test_pytorch_module(self) -> None:
        with_module = {folder: about for folder, about in CASES.items() if "moduleSnippet" in about}
        self.assertEqual(len(with_module), 2)
        for folder, about in with_module.items():
            with self.subTest(folder.name), torch.no_grad():
                model = run_snippet(folder, about["moduleSnippet"])["model"]
                self.assert_same_outputs(model(torch.from_numpy(inputs_of(about))), about)
