"""PyTorch, safetensors, NumPy and ONNX get from an export to the source's own format what they got from the source."""

import functools
import pickle
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import safetensors.torch
import torch
from exports import EXPORTS, FIXTURES, Exports, about, array_identity, exported_file, run_snippet, saved, source_files
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors
from torch_models import Versioned, quantised
from with_pytorch import all_identities, leaves

MADE = FIXTURES.parent / "exporting"
NUMPY_SCALARS = [
    np.dtype,
    (np._core.multiarray.scalar, "numpy.core.multiarray.scalar"),
    np._core.multiarray.scalar,
    *(type(np.dtype(code)) for code in "fdil"),
]


def load(path: Path) -> object:
    """No code of the file's runs, since the corpus has files from elsewhere."""
    with torch.serialization.safe_globals(NUMPY_SCALARS):
        return torch.load(path, map_location="cpu", weights_only=True)


def tensor_bytes(tensor: torch.Tensor) -> bytes:
    values = tensor.dequantize() if tensor.is_quantized else tensor.detach().resolve_conj().resolve_neg()
    return values.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy().tobytes()


def described(value: object, tensors: dict[tuple[Any, ...], int]) -> object:
    """All that a program can tell about what it loaded. `tensors` numbers them, so that ties show."""
    if isinstance(value, torch.Tensor):
        place = (value.data_ptr(), value.shape, value.stride()) if value.numel() else (len(tensors),)
        number = tensors.setdefault(place, len(tensors))
        scheme = value.qscheme() if value.is_quantized else None
        content = value.numel() and tensor_bytes(value)
        return type(value), value.dtype, scheme, value.shape, value.requires_grad, number, content
    if isinstance(value, dict):
        items = [(key, described(item, tensors)) for key, item in value.items()]
        metadata = getattr(value, "_metadata", None)
        return type(value) if type(value).__name__ != "OrderedDict" else dict, items, metadata or None
    if isinstance(value, list | tuple):
        return type(value), [described(item, tensors) for item in value]
    return repr(value.item() if isinstance(value, np.generic) else value)


def plain_onnx(path: Path) -> onnx.ModelProto:
    """With every tensor's values stored in one way."""

    def normalise(graph: onnx.GraphProto) -> None:
        attributes = [attribute for node in graph.node for attribute in node.attribute]
        for tensor in [*graph.initializer, *(attribute.t for attribute in attributes if attribute.HasField("t"))]:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
        for attribute in attributes:
            if attribute.HasField("g"):
                normalise(attribute.g)

    model = onnx.load(path)
    normalise(model.graph)
    return model


@functools.cache
def runtime_refuses(path: Path) -> bool:
    try:
        onnxruntime.InferenceSession(path)
    except (runtime_errors.Fail, runtime_errors.InvalidGraph, runtime_errors.NotImplemented):
        return True
    return False


def source_is_refused(folder: Path) -> bool:
    """ONNX Runtime does not load its source either."""
    return runtime_refuses(source_files(folder)[0])


class OwnFormat(Exports):
    def test_pytorch(self) -> None:
        for folder in self.folders("own/**/pytorch"):
            with self.subTest(folder):
                main = source_files(folder)[0]
                if main.name == "data.pkl" or tarfile.is_tarfile(main):
                    # torch.load cannot read these safely, so the case's own answers stand in.
                    found = leaves(load(exported_file(folder)))
                    tensors = {name: it for name, it in found.items() if torch.is_tensor(it)}
                    self.assertEqual(all_identities(tensors), saved(Path(about(folder)["source"])))
                    continue
                exported = described(load(exported_file(folder)), {})
                try:
                    source = described(load(source_files(folder)[0]), {})
                except (pickle.UnpicklingError, RuntimeError):
                    source = "more than tensors and plain values"
                self.assert_same_or_warned(folder, exported, source)

    def test_safetensors(self) -> None:
        def tensors(paths: list[Path]) -> dict[str, Any]:
            files = [path.read_bytes() for path in paths if path.suffix == ".safetensors"]
            return {name: tensor for file in files for name, tensor in safetensors.deserialize(file)}

        for folder in self.folders("own/**/safetensors"):
            with self.subTest(folder):
                self.assert_same_or_warned(folder, tensors([exported_file(folder)]), tensors(source_files(folder)))

    def test_numpy(self) -> None:
        def arrays(path: Path) -> dict[str, Any]:
            loaded = np.load(path)
            named = {"": loaded} if isinstance(loaded, np.ndarray) else loaded
            return {name: array_identity(it.astype(it.dtype.newbyteorder("<"))) for name, it in named.items()}

        for folder in self.folders("own/**/np[yz]"):
            with self.subTest(folder):
                try:
                    source = arrays(source_files(folder)[0])
                except ValueError:
                    self.assertTrue(about(folder)["warnings"], "a pickled object is lost without a warning")
                    continue
                self.assert_same_or_warned(folder, arrays(exported_file(folder)), source)

    def test_onnx(self) -> None:
        for folder in self.folders("own/**/onnx"):
            with self.subTest(folder):
                self.assertEqual(plain_onnx(exported_file(folder)), plain_onnx(source_files(folder)[0]))
                if source_is_refused(folder):
                    print(f"{folder.relative_to(EXPORTS)} is not run: {source_is_refused.__doc__}")
                else:
                    self.assertTrue(run_snippet(folder)["session"].get_outputs())

    def test_onnx_with_external_data(self) -> None:
        (model,) = (EXPORTS / "external-data").glob("*.onnx")
        (source,) = (FIXTURES / "onnx-external-data").glob("*.onnx")
        self.assertTrue(model.with_suffix(".onnx.data").exists())
        self.assertEqual(plain_onnx(model), plain_onnx(source))

    def test_the_snippets_of_edited_exports_run(self) -> None:
        for export_format in ("pytorch", "safetensors", "np[yz]"):
            self.check_snippets(export_format)
        self.check_snippets("onnx", unless=source_is_refused)


class IntoModels(Exports):
    def test_each_commented_line_loads_into_the_model(self) -> None:
        for folder in self.folders("versioned/*"):
            with self.subTest(folder):
                names = run_snippet(folder)
                lines = [line[2:] for line in about(folder)["snippet"].splitlines() if line.startswith("# model.")]
                self.assertEqual(len(lines), 2 if "scoped" in folder.name else 1)
                for line in lines:
                    model = Versioned()
                    before = model.head.bias.clone()
                    exec(line, names | {"model": model})
                    self.assertFalse(torch.equal(model.head.bias, before))

    def test_a_quantised_model_predicts_the_same(self) -> None:
        source, exported = quantised(), quantised()
        source.load_state_dict(load(MADE / "pytorch-quantised/model.pt"))
        exported.load_state_dict(run_snippet(EXPORTS / "quantised")["checkpoint"])
        inputs = torch.linspace(-1, 1, 8).reshape(2, 4)
        self.assertTrue(torch.equal(exported(inputs), source(inputs)))
        floats = run_snippet(EXPORTS / "dequantised")["tensors"]
        for layer in (0, 2):
            found = floats[f"{layer}._packed_params._packed_params.0"]
            self.assertTrue(torch.equal(found, source[layer].weight().dequantize()))

    def test_an_average_is_what_numpy_gives(self) -> None:
        runs = [load(MADE / f"pytorch-run-{run}/{run}.pth")["model"] for run in "ab"]
        for name, dtype in {"f32": np.float32, "f16": np.float16}.items():
            found = run_snippet(EXPORTS / f"average-{name}")["tensors"]
            self.assertEqual(found.keys(), {f"model.{key}" for key in runs[1]})
            for key, last in runs[1].items():
                parts = np.stack([run[key].numpy().astype(dtype) for run in runs]).astype(np.float64)
                average = np.average(parts, axis=0, weights=[0.3, 1.1]).astype(dtype)
                wanted = average if last.is_floating_point() else last.numpy()
                self.assertEqual(array_identity(found[f"model.{key}"]), array_identity(wanted), key)
