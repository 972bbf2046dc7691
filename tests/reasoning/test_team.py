"""Run as a script under torchrun, this file is also the two processes' program."""

import json
import subprocess
import sys

import pytest
import torch

from reasoning import team
from reasoning.training.loop import LoopConfig, train


def fit():
    """Each process pulls the weight toward a target of its own."""
    torch.manual_seed(team.rank())
    model = torch.nn.Linear(1, 1, bias=False)
    config = LoopConfig(steps=200, learning_rate=0.1, weight_decay=0.0)
    train(model, lambda _: (model.weight - 4 * team.rank()).square().sum(), config, title="test")
    return team.exchange(model.weight.item())


def test_two_processes_average_their_gradients(two_processes):
    result = subprocess.run(
        [*two_processes, __file__], capture_output=True, timeout=300, check=True
    )
    first, second = json.loads(result.stdout)
    assert first == second == pytest.approx(2, abs=0.01)


if __name__ == "__main__":
    with team.joined(torch.device("cpu")):
        weights = fit()
        if team.is_leader():
            json.dump(weights, sys.stdout)
