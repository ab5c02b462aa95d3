"""PyTorch's side of families.mjs. `make` saves each model with its logits, and `verify` loads the trained ones back.

Usage: with_families.py make|verify FOLDER
"""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download
from make_pytorch_weights import settle
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import models, transforms

HUB_MODEL = "timm/resnet18.a1_in1k"
CLASSES = 3
normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])

# For each, a function of the number of classes, and the name of the head.
MODELS: dict[str, tuple[Callable[[int], nn.Module], str]] = {
    "resnet18": (lambda classes: timm.create_model("resnet18", num_classes=classes), "fc"),
    "mobilenet-v2": (lambda classes: models.mobilenet_v2(num_classes=classes), "classifier.1"),
    "mobilenet-v3": (lambda classes: models.mobilenet_v3_small(num_classes=classes), "classifier.3"),
}


def make(folder: Path, build: Callable[[int], nn.Module], head: str) -> None:
    torch.manual_seed(0)
    model = build(1000)
    pictures = torch.rand(2, 3, 224, 224)
    folder.mkdir(parents=True)
    files = ["model.safetensors"]
    if folder.name == "resnet18":
        files.append("config.json")
        for file in files:
            shutil.copyfile(hf_hub_download(HUB_MODEL, file), folder / file)
        model.load_state_dict(load_file(folder / files[0]))
    else:
        settle(model, normalize(pictures))
        save_file(model.state_dict(), folder / files[0])
    pictures.numpy().tofile(folder / "pictures.f32")
    np.savez(folder / "data.npz", x=torch.rand(6, 3, 64, 64).numpy(), y=np.arange(6) % CLASSES)
    logits = model.eval()(normalize(pictures)).flatten().tolist()
    (folder / "expected.json").write_text(json.dumps({"files": files, "head": head, "logits": logits}))


def verify(folder: Path, build: Callable[[int], nn.Module], head: str) -> None:
    before = load_file(folder / "model.safetensors")
    after = load_file(folder / "trained.safetensors")
    build(CLASSES).load_state_dict(after)
    changed = [name for name, values in before.items() if not torch.equal(values, after[name])]
    assert sorted(changed) == [f"{head}.bias", f"{head}.weight"], changed
    print(f"{folder.name} loads back, and only its head has changed")


if __name__ == "__main__":
    for name, (build, head) in MODELS.items():
        {"make": make, "verify": verify}[sys.argv[1]](Path(sys.argv[2]) / name, build, head)
