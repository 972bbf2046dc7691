"""What a training run needs to go on exactly where it stopped."""

from pathlib import Path
from typing import NamedTuple

from torch import nn
from torch.optim import Optimizer

from reasoning.training.checkpoint import (
    Checkpoint,
    assembling,
    load_checkpoint,
    save_checkpoint,
    under_prefix,
    with_prefix,
)

_KIND = "training state"


class Progress(NamedTuple):
    step: int = 0  # how many are done
    best: float | None = None  # validation figure
    stale: int = 0  # validations since


def save_state(path: Path, model: nn.Module, optimiser: Optimizer, progress: Progress) -> None:
    tensors = with_prefix("model", model.state_dict())
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= with_prefix(f"optimiser.{index}", moments)
    save_checkpoint(path, _KIND, Checkpoint(tensors, progress._asdict()))


def restore_state(path: Path, model: nn.Module, optimiser: Optimizer) -> Progress:
    tensors, description, _ = load_checkpoint(path, _KIND)
    with assembling(path):
        model.load_state_dict(under_prefix("model", tensors))
        state = optimiser.state_dict()
        for name, value in under_prefix("optimiser", tensors).items():
            index, moment = name.split(".")
            state["state"].setdefault(int(index), {})[moment] = value
        optimiser.load_state_dict(state)
        return Progress(**description)
