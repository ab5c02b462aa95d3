"""Larger models in native PyTorch, on one thread. Usage: python native_graphs.py FOLDER WORKLOAD_JSON

Writes the model to FOLDER as model.onnx, with random examples as data.npz, and prints a line. Then, for each line of
input, trains that many steps and prints the seconds that they took.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import nn

WIDTH = 64
STEPS = 32
CLASSES = 10


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2, batch_first=True)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(x)[0][:, -1])


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        blocks = [nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.0, batch_first=True) for _ in range(2)]
        self.blocks = nn.Sequential(*blocks)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.blocks(x).mean(1))


MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "resnet18": (lambda: torchvision.models.resnet18(num_classes=CLASSES), (3, 224, 224)),
    "lstm": (Recurrent, (STEPS, WIDTH)),
    "transformer": (Transformer, (STEPS, WIDTH)),
}


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    folder, workload = Path(sys.argv[1]), json.loads(sys.argv[2])
    build, shape = MODELS[workload["model"]]
    model = build()
    # An exporter stores equal tensors once, which would tie the norms of an untrained model together.
    with torch.no_grad():
        for values in model.state_dict().values():
            if values.is_floating_point():
                values += 1e-5 * torch.rand_like(values)
    examples, batch = workload["examples"], workload["batch"]
    x = torch.randn(examples, *shape)
    y = torch.arange(examples) % CLASSES
    np.savez(folder / "data.npz", x=x.numpy(), y=y.numpy())
    # Batch norm stays a layer of its own, as it is in training.
    torch.onnx.export(
        model,
        (x[:1],),
        folder / "model.onnx",
        dynamo=False,
        do_constant_folding=False,
        input_names=["x"],
        dynamic_axes={"x": {0: "batch"}},
    )
    print("ready", flush=True)

    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    seen = 0
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            at = seen % examples
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[at : at + batch]), y[at : at + batch]).backward()
            optimizer.step()
            seen += batch
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
