"""Runs generated nn.Module sources in PyTorch, and compares them with what Weightroom's engine computed.

The ignored test in crate/import/tests/keras/generated.rs gives it a JSON list of cases on standard input.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import torch


def check(case: dict[str, Any]) -> None:
    scope: dict[str, Any] = {}
    exec(compile(case["source"], case["name"], "exec"), scope)
    assert scope.get("CLASSES", []) == case["classes"]
    model = scope["Model"]().eval()
    model.load_state_dict({name: torch.tensor(values).view(shape) for name, shape, values in case["variables"]})
    assert sorted(model.state_dict()) == sorted(name for name, _, _ in case["variables"])
    inputs = torch.tensor(case["inputs"]).view(-1, *case["inputShape"])
    expected = torch.tensor(case["outputs"]).view(-1, *case["outputShape"])
    torch.testing.assert_close(model(inputs), expected, rtol=1e-4, atol=1e-4)
    model.train()(inputs).sum().backward()


def main() -> None:
    failures = 0
    for case in json.load(sys.stdin):
        try:
            check(case)
        except Exception as error:
            print(f"{case['name']}: {error!r}\n{case['source']}")
            failures += 1
    sys.exit(min(failures, 1))


if __name__ == "__main__":
    main()
