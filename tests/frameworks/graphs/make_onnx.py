"""Trains PyTorch models and saves them with both ONNX exporters. Usage: make_onnx.py FOLDER [PATTERN]"""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnx
import torch
from cases import TRAINED, Case, Task, batches, run, write_expected, write_training
from torch import Tensor, nn
from torch.nn import functional
from torch_architectures import ARCHITECTURES

torch.set_num_threads(1)
# The fused inference path has no ONNX operator.
torch.backends.mha.set_fastpath_enabled(False)
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


@dataclass(frozen=True)
class Exporter:
    dynamo: bool
    opset: int
    # The batch that is written into the file, or None to leave it open.
    batch: int | None
    # Folding merges each batch norm into its convolution, and gives a tied weight a transposed copy.
    folds: bool = True

    def save(self, module: nn.Module, x: Tensor, folder: Path) -> None:
        path = folder / "model.onnx"
        options = {"optimize": self.folds} if self.dynamo else {"do_constant_folding": self.folds}
        if self.batch is None:
            options |= {"dynamic_shapes": ({0: "batch"},)} if self.dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
        options |= {"dynamo": self.dynamo, "opset_version": self.opset, "input_names": ["x"], "external_data": False}
        torch.onnx.export(copy.deepcopy(module).eval(), (x[: self.batch or 2],), path, verbose=False, **options)
        model = onnx.load(path)
        # The exporter notes the source file of every node.
        for node in model.graph.node:
            del node.metadata_props[:]
        onnx.save(model, path)


EXPORTERS = {
    "opset-11": Exporter(dynamo=False, opset=11, batch=1),
    "opset-14": Exporter(dynamo=False, opset=14, batch=3),
    "opset-20": Exporter(dynamo=False, opset=20, batch=None),
    "unfolded": Exporter(dynamo=False, opset=17, batch=None, folds=False),
    "dynamo": Exporter(dynamo=True, opset=18, batch=None),
    "dynamo-23": Exporter(dynamo=True, opset=23, batch=1),
    "dynamo-unfolded": Exporter(dynamo=True, opset=20, batch=1, folds=False),
}
FOLDING = [name for name, exporter in EXPORTERS.items() if exporter.folds]
# What an exporter cannot write, or writes as a model that trains in another way.
LEFT_OUT = {
    "batch-norms": FOLDING,
    "shared-weights": FOLDING,
    "tied-language-model": FOLDING,
    "transformer-decoder": ["opset-11", "dynamo-23"],
    "activations": ["opset-11"],
    "class-token": ["opset-11"],
}
# Published architectures, with random weights and the side of their pictures. Only their outputs are compared.
PUBLISHED = {
    "mobilenet_v3_small": 64,
    "shufflenet_v2_x0_5": 64,
    "squeezenet1_1": 64,
    "timm/test_resnet": 64,
    "timm/test_efficientnet_gn": 64,
    "timm/test_convnext": 64,
    "timm/test_nfnet": 64,
    "timm/test_vit": 160,
    "timm/mobilevit_xxs": 64,
}


def loss_of(task: Task, outputs: Tensor, targets: Tensor) -> Tensor:
    if task.classes:
        return functional.cross_entropy(outputs.flatten(0, -2), targets.flatten())
    return functional.mse_loss(outputs, targets)


def roughen(module: nn.Module) -> nn.Module:
    """Exporters merge or drop tensors that are equal or all zero, which a trained model has none of."""
    with torch.no_grad():
        for name, tensor in module.state_dict().items():
            if name.endswith(("running_mean", "running_var")) or name in dict(module.named_parameters()):
                tensor += 0.03 * torch.randn_like(tensor)
    return module


def write_trained(task: Task, build: Callable[[], nn.Module], exporter: Exporter) -> None:
    torch.manual_seed(0)
    module = roughen(build())
    x, y = (torch.from_numpy(array) for array in task.data())

    def keep(folder: Path) -> float:
        folder.mkdir(exist_ok=True)
        exporter.save(module, x, folder)
        return loss_of(task, module.eval()(x), y).item()

    before = keep(Path())
    optimizer = torch.optim.SGD(module.train().parameters(), task.learning_rate)
    losses = []
    for inputs, targets in batches(x, y):
        optimizer.zero_grad()
        loss = loss_of(task, module(inputs), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    write_training(task, x.numpy(), y.numpy(), before, losses, keep(TRAINED))


def write_published(name: str, side: int, exporter: Exporter) -> None:
    import timm
    import torchvision

    torch.manual_seed(0)
    build = timm.create_model if name.startswith("timm/") else torchvision.models.get_model
    module = roughen(build(name.removeprefix("timm/"), num_classes=5)).eval()
    x = torch.randn(3, 3, side, side)
    exporter.save(module, x, Path())
    write_expected(x.numpy(), module(x).detach().numpy(), tolerance=1e-3)


def cases() -> dict[str, Case]:
    found: dict[str, Case] = {}
    for name, (task, build) in ARCHITECTURES.items():
        for way, exporter in EXPORTERS.items():
            if way not in LEFT_OUT.get(name, []):
                found[f"onnx-{name}-{way}"] = partial(write_trained, task, build, exporter)
    for name, side in PUBLISHED.items():
        for way in ("unfolded", "dynamo"):
            found[f"onnx-published-{Path(name).name}-{way}"] = partial(write_published, name, side, EXPORTERS[way])
    return found


if __name__ == "__main__":
    run(cases())
