"""Writes tests/fixtures/optimizers: a small network, its data, and where each of PyTorch's optimizers takes it."""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

FOLDER = Path(__file__).parents[1] / "fixtures" / "optimizers"
STEPS = 5
SGD = {"name": "sgd", "learningRate": 0.1}
RMSPROP = {"name": "rmsprop", "learningRate": 0.01}
CASES: dict[str, dict[str, Any]] = {
    "Nesterov": {"optimizer": {**SGD, "momentum": 0.8, "nesterov": True, "weightDecay": 0.1}},
    "RMSprop": {"optimizer": {**RMSPROP, "alpha": 0.9}},
    "RMSprop with momentum": {"optimizer": {**RMSPROP, "momentum": 0.7, "weightDecay": 0.1, "epsilon": 0.01}},
    "a global norm": {"optimizer": SGD, "clipping": {"type": "global-norm", "limit": 0.2}},
    "each variable's norm": {"optimizer": SGD, "clipping": {"type": "norm", "limit": 0.1}},
    "clipped values": {"optimizer": SGD, "clipping": {"type": "value", "limit": 0.03}},
    "own rates": {
        "optimizer": {"name": "adamw", "learningRate": 0.01, "weightDecay": 0.5},
        "layerSettings": {"2": {"learningRate": 0.05}, "2.bias": {"weightDecay": 0}},
    },
}
CLASSES = {"sgd": torch.optim.SGD, "rmsprop": torch.optim.RMSprop, "adamw": torch.optim.AdamW}
KEYS = {"learningRate": "lr", "weightDecay": "weight_decay", "epsilon": "eps"}


def renamed(settings: dict[str, Any]) -> dict[str, Any]:
    return {KEYS.get(key, key): value for key, value in settings.items() if key != "name"}


def optimizer_for(model: nn.Module, case: dict[str, Any]) -> torch.optim.Optimizer:
    own = case.get("layerSettings", {})
    groups = [
        {"params": [parameter], **renamed(own.get(name.split(".")[0], {}) | own.get(name, {}))}
        for name, parameter in model.named_parameters()
    ]
    return CLASSES[case["optimizer"]["name"]](groups, **renamed(case["optimizer"]))


def clip(model: nn.Module, clipping: dict[str, Any]) -> None:
    if clipping["type"] == "value":
        nn.utils.clip_grad_value_(model.parameters(), clipping["limit"])
        return
    together = [list(model.parameters())] if clipping["type"] == "global-norm" else list(model.parameters())
    for parameters in together:
        nn.utils.clip_grad_norm_(parameters, clipping["limit"])


def trained(model: nn.Module, case: dict[str, Any], x: torch.Tensor, y: torch.Tensor) -> dict[str, list[float]]:
    optimizer = optimizer_for(model, case)
    for _ in range(STEPS):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        if "clipping" in case:
            clip(model, case["clipping"])
        optimizer.step()
    return {name: [round(value, 6) for value in values.flatten().tolist()] for name, values in model.named_parameters()}


def main() -> None:
    torch.manual_seed(0)
    start = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 2))
    x, y = torch.randn(8, 3), torch.randn(8, 2)
    FOLDER.mkdir(exist_ok=True)
    save_file(start.state_dict(), FOLDER / "start.safetensors")
    np.savez(FOLDER / "data.npz", x=x.numpy(), y=y.numpy())
    cases = {
        name: {"settings": case, "after": trained(copy.deepcopy(start), case, x, y)} for name, case in CASES.items()
    }
    (FOLDER / "expected.json").write_text(json.dumps({"steps": STEPS, "cases": cases}) + "\n")


if __name__ == "__main__":
    main()
