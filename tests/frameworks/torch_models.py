"""The models of tests/fixtures/exporting."""

from typing import Any

import torch
from torch import nn


class Versioned(nn.Module):
    """Ties two weights, and refuses a state_dict without its version, as torchvision's MNASNet does."""

    _version = 2

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(5, 3)
        self.norm = nn.BatchNorm1d(3)
        self.relu = nn.ReLU()
        self.head = nn.Linear(3, 5)
        self.head.weight = self.embedding.weight

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.relu(self.norm(self.embedding(tokens))))

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *rest: object
    ) -> None:
        if metadata.get("version") != self._version:
            raise ValueError(f"the version is {metadata.get('version')}")
        super()._load_from_state_dict(state, prefix, metadata, *rest)


def quantised() -> nn.Module:
    """The first layer has one scale, and the last one for each row."""
    quantization = torch.ao.quantization
    schemes = {"0": quantization.default_dynamic_qconfig, "2": quantization.per_channel_dynamic_qconfig}
    return quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 3)), schemes)
