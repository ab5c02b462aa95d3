"""Native PyTorch on one thread. Usage: python native_pytorch.py MNIST_FOLDER WORKLOAD_JSON

For each line of input, trains that many steps and prints the seconds that they took.
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch import nn


def read_idx(path: Path, header: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(path.read_bytes()[header:]), dtype=torch.uint8)


def build(convs: list[list[int]], dense: list[int], activation: type[nn.Module]) -> nn.Module:
    layers: list[nn.Module] = []
    channels, side = 1, 28
    for out, kernel in convs:
        layers += [nn.Conv2d(channels, out, kernel), activation(), nn.MaxPool2d(2)]
        channels, side = out, (side - kernel + 1) // 2
    layers.append(nn.Flatten())
    width = channels * side * side
    for out in dense:
        layers += [nn.Linear(width, out), activation()]
        width = out
    return nn.Sequential(*layers[:-1])


def main() -> None:
    torch.set_num_threads(1)
    folder, workload = Path(sys.argv[1]), json.loads(sys.argv[2])
    images = read_idx(folder / "train-images-idx3-ubyte", 16).reshape(-1, 1, 28, 28)
    labels = read_idx(folder / "train-labels-idx1-ubyte", 8).long()
    no_zeros = workload.get("noZeros", False)
    model = build(workload["convs"], workload["dense"], nn.Tanh if no_zeros else nn.ReLU)
    kind = torch.optim.SGD if workload["optimizer"] == "sgd" else torch.optim.Adam
    optimizer = kind(model.parameters(), workload["rate"])
    batch, seen = workload["batch"], 0
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            at = seen % (len(labels) - batch)
            optimizer.zero_grad()
            pixels = images[at : at + batch].float() / 255
            logits = model(pixels.sub_(0.5) if no_zeros else pixels)
            nn.functional.cross_entropy(logits, labels[at : at + batch]).backward()
            optimizer.step()
            seen += batch
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
