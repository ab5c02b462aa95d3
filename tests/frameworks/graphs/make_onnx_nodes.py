"""Turns ONNX's own node tests into cases. Usage: make_onnx_nodes.py FOLDER [PATTERN]

A test's first input becomes the model's input and the others are stored in the file. Each output is tried three ways:
with the whole input as one `example`, with its first axis as the `batch`, and with the input `stored` too, so that
the operator is folded. A case is named OPERATOR.TEST.OUTPUT.WAY.
"""

from __future__ import annotations

import re
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from cases import Case, run, write_expected
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

LISTED = Path(__file__).parents[3] / "docs/operators.md"
WAYS = ("example", "batch", "stored")
# Their expected values come from NumPy's random numbers.
RANDOM = re.compile(r"test_training_dropout(_default)?(_mask)?$")


def claimed() -> set[str]:
    section = LISTED.read_text().split("\n## ONNX operators\n")[1].split("\n## ")[0]
    return {name for line in section.splitlines() if line.startswith("|") for name in re.findall(r"`(\w+)`", line)}


def as_array(value: object) -> np.ndarray | None:
    """None for what no model here takes or gives: a sequence, text, an empty tensor, or numbers that f32 lacks."""
    array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else value
    is_plain = isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "fiub"
    return np.asarray(array) if is_plain else None


def reshaping(operator: str, source: str, result: str, opset: int) -> onnx.NodeProto:
    """Adds or drops a first axis."""
    if opset < 13:
        return helper.make_node(operator, [source], [result], axes=[0])
    return helper.make_node(operator, [source, "first_axis"], [result])


def write(test: TestCase, inputs: list[np.ndarray], index: int, y: np.ndarray, way: str) -> None:
    graph, opset = test.model.graph, test.model.opset_import[0].version
    names = [info.name for info in graph.input]
    nodes, output = list(graph.node), graph.output[index].name
    stored = [numpy_helper.from_array(array, name) for name, array in zip(names, inputs, strict=True)]
    x = inputs[0] if way != "stored" else np.zeros((1, *y.shape), np.float32)
    if way == "batch":
        stored, fed = stored[1:], names[0]
    elif way == "example":
        stored, fed, x, y = stored[1:], "fed", x[None], y[None]
        nodes = [reshaping("Squeeze", fed, names[0], opset), *nodes, reshaping("Unsqueeze", output, "given", opset)]
        output = "given"
    else:
        nodes.append(helper.make_node("Cast", [output], ["as_floats"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Add", ["fed", "as_floats"], ["given"]))
        fed, output, y = "fed", "given", y[None]
    # Constant nodes of PyTorch's never learn, so that what reads only those is folded.
    if way == "stored":
        nodes[:0] = [helper.make_node("Constant", [], [tensor.name], value=tensor) for tensor in stored]
        stored = []
    stored.append(numpy_helper.from_array(np.array([0]), "first_axis"))
    feeds = [helper.make_tensor_value_info(fed, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)]
    wrapped = helper.make_graph(nodes, "test", feeds, [onnx.ValueInfoProto(name=output)], stored)
    onnx.save(helper.make_model(wrapped, opset_imports=test.model.opset_import, producer_name="pytorch"), "model.onnx")
    is_half = any(array.dtype == np.float16 for array in (*inputs, y))
    write_expected(x.astype(np.float32), y.astype(np.float32), tolerance=max(test.rtol, 5e-3 if is_half else 0))


def cases() -> dict[str, Case]:
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    found: dict[str, Case] = {}
    operators = claimed()
    for test in tests:
        used = {node.op_type for node in test.model.graph.node}
        if not used <= operators or RANDOM.search(test.name):
            continue
        operator = used.pop() if len(used) == 1 else "several"
        inputs, outputs = ([as_array(value) for value in values] for values in test.data_sets[0])
        if any(array is None for array in inputs):
            continue
        for index, y in enumerate(outputs):
            for way in WAYS:
                if y is not None and y.size and fits(test, way, inputs, y):
                    found[f"{operator}.{test.name}.{index}.{way}"] = partial(write, test, inputs, index, y, way)
    return found


def fits(test: TestCase, way: str, inputs: list[np.ndarray], y: np.ndarray) -> bool:
    if way == "stored":
        return True
    # A prediction uses a batch norm's running statistics. The cases of make_onnx.py check it in training.
    if not inputs or not inputs[0].size or "training_mode" in test.name:
        return False
    return way == "example" or inputs[0].ndim > 0 and y.shape[:1] == inputs[0].shape[:1]


if __name__ == "__main__":
    run(cases())
