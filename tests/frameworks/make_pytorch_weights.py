"""Saves PyTorch models that come without a graph: bare weights of the well-known families, and pickled Sequentials.

Each has random weights, and is saved with its outputs for a few inputs. The small ones also take steps of plain SGD.
Usage: make_pytorch_weights.py FOLDER [REGEX]
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from timm.models.resnet import BasicBlock, Bottleneck, ResNet
from torch import nn
from torchvision import models

BATCH_SIZE = 6
LEARNING_RATE = 0.002


@dataclass(frozen=True)
class Case:
    build: Callable[[], nn.Module]
    inputs: tuple[int, ...] = (3, 64, 64)
    steps: int = 0
    # timm's name for it, which goes into a config.json.
    architecture: str | None = None
    vocabulary: int = 0


def from_timm(name: str) -> Case:
    return Case(lambda: timm.create_model(name, num_classes=10), architecture=name)


def with_new_head() -> nn.Module:
    model = models.resnet18()
    model.fc = nn.Sequential(nn.Linear(512, 16), nn.ReLU(), nn.Linear(16, 3))
    return nn.DataParallel(model)


def narrow_vgg() -> nn.Module:
    widths = [4, 4, "M", 6, 6, "M", 8, 8, "M", 8, 8, "M", 2, 2, "M"]
    with torch.device("meta"):
        model = models.VGG(nn.Identity(), init_weights=False)
    model.features = models.vgg.make_layers(widths, batch_norm=True)
    model.classifier[0] = nn.Linear(2 * 7 * 7, 8)
    model.classifier[3] = nn.Linear(8, 8)
    model.classifier[6] = nn.Linear(8, 5)
    return model


def narrow_resnext() -> nn.Module:
    options = {"cardinality": 2, "base_width": 32, "stem_width": 4, "stem_type": "deep", "avg_down": True}
    return ResNet(Bottleneck, (2, 1, 1, 1), 4, channels=(2, 4, 4, 6), **options)


def image_layers() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(2, 4, (3, 2), padding="same", padding_mode="reflect", dilation=(2, 1)),
        nn.Sequential(nn.BatchNorm2d(4, momentum=None), nn.PReLU(4), nn.AvgPool2d(3, 2, 1, divisor_override=4)),
        nn.ConvTranspose2d(4, 6, 3, 2, 1, output_padding=1, groups=2, bias=False),
        nn.GroupNorm(3, 6),
        nn.Hardswish(),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.Upsample(scale_factor=1.5, mode="bilinear", align_corners=True),
        nn.ConstantPad2d((1, 0, 2, 1), 0.5),
        nn.InstanceNorm2d(6),
        nn.AdaptiveAvgPool2d((2, 3)),
        nn.Flatten(),
        nn.Linear(36, 8),
        nn.LayerNorm(8),
        nn.GELU("tanh"),
        nn.Unflatten(1, (2, 4)),
        nn.Conv1d(2, 3, 2, padding=1),
        nn.Softmax(1),
        nn.AvgPool1d(2, 2, 1, count_include_pad=False),
        nn.Flatten(),
        nn.Linear(9, 3),
    )


def token_layers() -> nn.Module:
    features = [nn.Embedding(9, 4, padding_idx=0), nn.Linear(4, 5), nn.RMSNorm(5), nn.LeakyReLU(0.2)]
    return nn.Sequential(*features, nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(6, 3), nn.LogSoftmax(1))


CASES = {
    "modules-images": Case(image_layers, (2, 9, 10), steps=4),
    "modules-tokens": Case(token_layers, (6,), steps=4, vocabulary=9),
    "weights-narrow-resnext": Case(narrow_resnext, (3, 36, 36), steps=2),
    "weights-narrow-resnet": Case(lambda: ResNet(BasicBlock, (1, 2, 1, 1), 4, channels=(4, 6, 8, 8)), (3, 40, 40), 2),
    "weights-narrow-vgg13-bn": Case(narrow_vgg),
    "weights-torchvision-resnet18-new-head": Case(with_new_head),
    "weights-torchvision-resnext50": Case(models.resnext50_32x4d),
    "weights-torchvision-mobilenet-v2": Case(models.mobilenet_v2),
    "weights-torchvision-mobilenet-v3-small": Case(models.mobilenet_v3_small),
    "weights-torchvision-mobilenet-v3-large": Case(models.mobilenet_v3_large),
    "weights-timm-resnet26d": from_timm("resnet26d"),
    "weights-timm-seresnet18": from_timm("seresnet18"),
    "weights-timm-mobilenet-v2": from_timm("mobilenetv2_050"),
    "weights-timm-mobilenet-v3-small": from_timm("tf_mobilenetv3_small_075"),
    "weights-timm-mobilenet-v3-large": from_timm("mobilenetv3_large_100"),
}


def settle(model: nn.Module, x: torch.Tensor) -> None:
    """Moves every weight off its first value, and gives each batch norm statistics that keep the signal alive."""
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d) and module.momentum]
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(torch.empty_like(weight).uniform_(-0.05, 0.05))
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.momentum = 1.0
        if norms:
            model.train()(x)
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum


def write(folder: Path, case: Case) -> None:
    torch.manual_seed(0)
    model = case.build()
    shape = (max(case.steps, 1) * BATCH_SIZE, *case.inputs)
    x = torch.randint(case.vocabulary, shape) if case.vocabulary else torch.randn(shape)
    settle(model, x)
    outputs = model.eval()(x).detach()
    y = torch.arange(len(x)) % outputs.shape[1]

    def save(subfolder: str) -> None:
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        is_pickled = isinstance(model, nn.Sequential)
        torch.save(model if is_pickled else model.state_dict(), folder / subfolder / "model.pt")

    save(".")
    files = ["model.pt"]
    if case.architecture:
        files.append("config.json")
        config = {"architecture": case.architecture, "pretrained_cfg": {"input_size": case.inputs}}
        (folder / "config.json").write_text(json.dumps(config))
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    losses = []
    for inputs, targets in list(zip(x.split(BATCH_SIZE), y.split(BATCH_SIZE), strict=True))[: case.steps]:
        loss = nn.functional.cross_entropy(model.train()(inputs), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    if losses:
        save("trained")
    np.savez_compressed(folder / "data.npz", x=x.numpy(), y=y.numpy(), outputs=outputs.numpy())
    recipe = {"loss": "cross-entropy", "batchSize": BATCH_SIZE, "learningRate": LEARNING_RATE}
    expected = {"files": files, **recipe, "writer": f"torch {torch.__version__}", "losses": losses}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main(output: Path, pattern: str = "") -> None:
    for name, case in CASES.items():
        if re.search(pattern, name):
            shutil.rmtree(output / name, ignore_errors=True)
            write(output / name, case)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
