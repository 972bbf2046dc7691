"""The one training loop: AdamW with warm-up and decay, validation, and exact resumption.

Under `torchrun` each process learns from batches of its own, and the gradients are averaged.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from reasoning import team
from reasoning.errors import InputError
from reasoning.files import naming_write_errors
from reasoning.training.state import restore_state, save_state

log = logging.getLogger(__name__)
_SAVE_SECONDS = 60
_CURVE_STEPS = 10


@dataclass(frozen=True)
class LoopConfig:
    steps: int = 1000
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.02  # on matrices only
    max_gradient_norm: float = 2.0
    validate_every: int = 1000
    seed: int = 0


class Validation(NamedTuple):
    figures: Callable[[], Mapping[str, float]]  # by name; their mean is maximised
    keep: Callable[[], None]  # called when that mean is the best so far
    keep_after: int = 0  # steps, until which the model is not fit to keep


def train(
    model: nn.Module,
    loss_at: Callable[[int], Tensor],
    config: LoopConfig,
    *,
    title: str,
    validation: Validation | None = None,
    folder: Path | None = None,
) -> None:
    """Minimise `loss_at(step)`, which must depend only on the step, the rank and torch's seed.

    `folder` gets TensorBoard curves and the state, and a state found there is resumed from.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = _optimiser(parameters, config)
    state_file = folder and folder / f"{title}.state.safetensors"
    start, best = 0, None
    if state_file and state_file.exists():
        start, best = restore_state(state_file, model, optimiser)
    objective: nn.Module = _Objective(model, loss_at)
    if team.size() > 1:
        objective = DistributedDataParallel(objective, find_unused_parameters=True)

    losses, saved_at = [], time.monotonic()
    hidden = None if team.is_leader() else True
    progress = tqdm(range(start, config.steps), title, config.steps, initial=start, disable=hidden)
    with _curves(folder and folder / "curves" / title, start) as plot:
        for step in progress:
            torch.manual_seed(config.seed * 1_000_003 + step + (team.rank() << 24))
            rate = config.learning_rate * _schedule(step / config.steps, 1 / config.steps)
            for group in optimiser.param_groups:
                group["lr"] = rate
            model.train()
            loss = objective(step)
            optimiser.zero_grad()
            loss.backward()
            if not nn.utils.clip_grad_norm_(parameters, config.max_gradient_norm).isfinite():
                raise InputError(f"{title} diverged at step {step}; lower the learning rate")
            optimiser.step()
            if not team.is_leader():
                continue

            done = step + 1
            losses.append(loss.item())
            is_due = done == config.steps or done % (config.validate_every or config.steps) == 0
            if is_due or done % _CURVE_STEPS == 0:
                plot({"loss": fmean(losses[-_CURVE_STEPS:]), "learning rate": rate}, done)
                progress.set_postfix(loss=f"{fmean(losses[-_CURVE_STEPS:]):.3f}", refresh=False)
            if is_due:
                model.eval()
                figures = validation.figures() if validation else {}
                plot({f"validation/{name}": figure for name, figure in figures.items()}, done)
                marks = "".join(f", {name} {figure:.3f}" for name, figure in figures.items())
                log.info("%s: step %d, loss %.3f%s", title, done, fmean(losses), marks)
                losses.clear()
                mean = fmean(figures.values() or [0])
                if validation and done > validation.keep_after and (best is None or mean >= best):
                    best = mean
                    validation.keep()
            if state_file and (is_due or time.monotonic() > saved_at + _SAVE_SECONDS):
                save_state(state_file, model, optimiser, done, best)
                saved_at = time.monotonic()
    model.eval()
    team.wait()  # for the leader's last files


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is where DistributedDataParallel hooks in."""

    def __init__(self, model: nn.Module, loss_at: Callable[[int], Tensor]) -> None:
        super().__init__()
        self.model, self.loss_at = model, loss_at

    def forward(self, step: int) -> Tensor:
        return self.loss_at(step)


def _optimiser(parameters: list[nn.Parameter], config: LoopConfig) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _schedule(progress: float, step: float) -> float:
    """Up over the first 2%, level, then down over the last 60%."""
    return min((progress + step) / 0.02, 1.0, (1 - progress) / 0.6)


@contextmanager
def _curves(folder: Path | None, start: int) -> Iterator[Callable[[dict[str, float], int], None]]:
    """Plots figures at a step. Points after `start`, left by a killed run, are dropped."""
    if folder is None or not team.is_leader():
        yield lambda figures, step: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def plot(figures: dict[str, float], step: int) -> None:
        for name, figure in figures.items():
            writer.add_scalar(name, figure, step)
        writer.flush()

    with naming_write_errors(folder), SummaryWriter(str(folder), purge_step=start + 1) as writer:
        yield plot
