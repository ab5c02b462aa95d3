"""PyTorch, safetensors and NumPy load what was exported."""

from collections import OrderedDict
from typing import Any

import numpy as np
import safetensors
import torch
from exports import EXPORTS, Exports, Identity, about, array_identity, identities, identity, run_snippet
from torch import nn


def any_identity(tensor: torch.Tensor | np.ndarray) -> Identity:
    if isinstance(tensor, np.ndarray):
        return array_identity(tensor)
    data = tensor.reshape(-1).view(torch.uint8).numpy().tobytes() if tensor.numel() else b""
    return identity(str(tensor.dtype).removeprefix("torch."), tensor.shape, data)


def all_identities(tensors: dict[str, Any]) -> dict[str, Identity]:
    return {name: any_identity(tensor) for name, tensor in tensors.items()}


def leaves(value: object, name: str = "") -> dict[str, Any]:
    """All that is not a container, by dotted name."""
    if not isinstance(value, dict | list | tuple):
        return {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for key, it in items for path, leaf in leaves(it, f"{name}.{key}" if name else str(key)).items()}


def module(layer: dict[str, Any], channels: int) -> nn.Module:
    match layer["type"]:
        case "dense":
            return nn.Linear(channels, layer["units"])
        case "conv2d":
            return nn.Conv2d(
                channels, layer["filters"], layer["kernel"], layer.get("stride", 1), layer.get("padding", 0)
            )
        case "batchnorm":
            return nn.BatchNorm2d(channels)
        case "maxpool2d":
            return nn.MaxPool2d(layer["size"])
        case "avgpool2d":
            return nn.AvgPool2d(layer["size"])
        case other:
            return {"relu": nn.ReLU, "gelu": nn.GELU, "flatten": nn.Flatten, "dropout": nn.Dropout}[other]()


def equivalent(layers: list[dict[str, Any]], inputs: torch.Tensor) -> nn.Module:
    modules: OrderedDict[str, nn.Module] = OrderedDict()
    for position, layer in enumerate(layers):
        made = modules[layer.get("name", str(position))] = module(layer, inputs.shape[1]).eval()
        inputs = made(inputs)
    return nn.Sequential(modules)


class RoundTrips(Exports):
    def test_pytorch(self) -> None:
        self.check_cases("pytorch", all_identities)

    def test_nested_pytorch(self) -> None:
        for folder in self.folders("cases/*/*/*/nested"):
            with self.subTest(folder):
                names = run_snippet(folder)
                found = leaves(names.get("checkpoint", names.get("tensors")))
                tensors = {name: it for name, it in found.items() if torch.is_tensor(it)}
                self.assertEqual(all_identities(tensors), identities(about(folder)["variables"]))
                for scalar in about(folder).get("scalars", []):
                    self.assertEqual(found[scalar["name"]], scalar["value"])

    def test_safetensors(self) -> None:
        self.check_cases("safetensors", all_identities)

    def test_safetensors_keeps_metadata(self) -> None:
        for folder in self.folders("cases/*/*/safetensors-every-dtype/safetensors"):
            with safetensors.safe_open(next(folder.glob("*.safetensors")), "pt") as file:
                self.assertEqual(file.metadata(), about(folder)["metadata"])

    def test_npz(self) -> None:
        self.check_cases("npz", all_identities)

    def test_npy(self) -> None:
        """File names are made safe, so the arrays are matched by content."""
        for folder in self.folders("cases/*/*/*/npy"):
            with self.subTest(folder):
                names = run_snippet(folder)
                arrays = names["tensors"].values() if "tensors" in names else [names["tensor"]]
                wanted = identities(about(folder)["variables"]).values()
                self.assertEqual(sorted(map(array_identity, arrays)), sorted(wanted))

    def test_csv(self) -> None:
        source = run_snippet(EXPORTS / "uncast")["tensors"]
        for folder in self.folders("csv/*"):
            with self.subTest(folder):
                names, wanted = run_snippet(folder), source[about(folder)["name"]]
                found = torch.from_numpy(names["tensor"] if "tensor" in names else np.array(names["rows"]) == "true")
                self.assertEqual(any_identity(found.to(wanted.dtype)), any_identity(wanted))


class Edits(Exports):
    def test_casts_round_as_pytorch_does(self) -> None:
        source = run_snippet(EXPORTS / "uncast")["tensors"]
        for name, dtype in {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}.items():
            wanted = {key: it.to(dtype) if it.is_floating_point() else it for key, it in source.items()}
            found = run_snippet(EXPORTS / f"cast-{name}")["tensors"]
            torch.testing.assert_close(found, wanted, rtol=0, atol=0, equal_nan=True)

    def test_a_model_trained_in_the_tab_gives_the_same_logits(self) -> None:
        for folder in self.folders("trained/*"):
            with self.subTest(folder), torch.no_grad():
                run = about(folder)
                inputs = torch.tensor(run["inputs"], dtype=torch.float32).reshape(-1, 1, 28, 28)
                model = equivalent(run["layers"], inputs)
                tensors = {name: torch.as_tensor(it) for name, it in run_snippet(folder)["tensors"].items()}
                self.assertEqual(tensors.keys(), model.state_dict().keys())
                model.load_state_dict(tensors, strict=True)
                torch.testing.assert_close(model(inputs).ravel(), torch.tensor(run["logits"]), rtol=0, atol=1e-4)


class WaysBack(Exports):
    def resumed(self, export: str) -> tuple[nn.Module, torch.optim.Adam]:
        """As the code that saved pytorch-batchnorm-standardised would load it."""
        first = [nn.Conv2d(1, 6, 3, 1, 1), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2)]
        second = [nn.Conv2d(6, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()]
        model = nn.Sequential(*first, *second, nn.Linear(392, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Linear(12, 10))
        optimizer, checkpoint = torch.optim.Adam(model.parameters()), run_snippet(EXPORTS / export)["checkpoint"]
        model.load_state_dict(checkpoint["model_state_dict"])
        optimizer.load_state_dict(checkpoint["optimizer_state_dict"])
        self.assertEqual((checkpoint["epoch"], optimizer.param_groups[0]["lr"]), (1, 2e-3))
        return model.eval(), optimizer

    def steps_after_one_more(self, model: nn.Module, optimizer: torch.optim.Adam) -> set[int]:
        model(torch.ones(2, 1, 28, 28)).sum().backward()
        optimizer.step()
        return {int(optimizer.state[parameter]["step"]) for parameter in model.parameters()}

    def test_a_training_checkpoint_goes_on_from_where_the_tab_stopped(self) -> None:
        export = "back/pytorch-batchnorm-standardised"
        (model, optimizer), run = self.resumed(export), about(EXPORTS / export)
        logits = model(torch.tensor(run["inputs"], dtype=torch.float32).reshape(-1, 1, 28, 28))
        torch.testing.assert_close(logits.ravel(), torch.tensor(run["logits"]), rtol=0, atol=1e-4)
        self.assertEqual(self.steps_after_one_more(model, optimizer), {run["step"] + 1})

    def test_a_stripped_one_starts_its_optimizer_afresh(self) -> None:
        self.assertEqual(self.steps_after_one_more(*self.resumed("stripped-nested")), {1})
