"""The one training loop: warm-up and decay, validation, early stopping and exact resumption.

Under `torchrun` each process learns from batches of its own, and the gradients are averaged.
"""

import logging
import math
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
from torch.optim import Optimizer
from tqdm import tqdm

from reasoning import team
from reasoning.errors import InputError
from reasoning.files import naming_write_errors
from reasoning.heap import tidy_heap
from reasoning.seeding import seeded
from reasoning.training.state import Progress, restore_state, save_state

log = logging.getLogger(__name__)
_SAVE_SECONDS = 60
_CURVE_STEPS = 10


@dataclass(frozen=True)
class LoopConfig:
    steps: int = 1000
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.02  # on matrices only
    max_gradient_norm: float = 2.0  # 0 for no limit
    validate_every: int = 1000
    seed: int = 0
    optimiser: str = "adamw"  # or "adagrad", which also takes sparse gradients
    patience: int = 0  # validations without gain, after which to stop; 0 for never

    def __post_init__(self) -> None:
        if self.optimiser not in ("adamw", "adagrad"):
            raise InputError(f"optimiser must be adamw or adagrad, not {self.optimiser!r}")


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
    is_quiet: bool = False,
) -> None:
    """Minimise `loss_at(step)`, which must depend only on the step, the rank and torch's seed.

    `folder` gets TensorBoard curves and the state, and a state found there is resumed from.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser, device = _optimiser(model, parameters, config), parameters[0].device
    state_file = folder and folder / f"{title}.state.safetensors"
    state = Progress()
    if state_file and state_file.exists():
        state = restore_state(state_file, model, optimiser)
    objective: nn.Module = _Objective(model, loss_at)
    if team.size() > 1:
        objective = DistributedDataParallel(objective, find_unused_parameters=True)

    losses, saved_at, start = [], time.monotonic(), state.step
    hidden = None if team.is_leader() and not is_quiet else True
    progress = tqdm(range(start, config.steps), title, config.steps, initial=start, disable=hidden)
    with progress, _curves(folder and folder / "curves" / title, start) as plot:
        for step in progress:
            if 0 < config.patience <= state.stale:
                log.info("%s: no gain in %d validations, so it stops", title, state.stale)
                break
            seed = config.seed * 1_000_003 + step + (team.rank() << 24)
            rate = config.learning_rate * _schedule(step / config.steps, 1 / config.steps)
            tidy_heap()
            model.train()
            with seeded(seed, device):
                losses.append(_descend(objective(step), optimiser, rate, config.max_gradient_norm))
            if not math.isfinite(losses[-1]):
                raise InputError(f"{title} diverged at step {step}; lower the learning rate")

            state = state._replace(step=(done := step + 1))
            is_due = done == config.steps or done % (config.validate_every or config.steps) == 0
            if is_due or done % _CURVE_STEPS == 0:
                plot({"loss": fmean(losses[-_CURVE_STEPS:]), "learning rate": rate}, done)
                progress.set_postfix(loss=f"{fmean(losses[-_CURVE_STEPS:]):.3f}", refresh=False)
            if is_due and team.is_leader():
                model.eval()
                with seeded(seed, device):
                    figures = validation.figures() if validation else {}
                plot({f"validation/{name}": figure for name, figure in figures.items()}, done)
                marks = "".join(f", {name} {figure:.3f}" for name, figure in figures.items())
                report = log.debug if is_quiet else log.info
                report("%s: step %d, loss %.3f%s", title, done, fmean(losses), marks)
                if validation and done > validation.keep_after:
                    state = _keep_if_best(state, fmean(figures.values() or [0]), validation.keep)
            if is_due:
                state, losses = team.exchange(state)[0], []
            is_unsaved = is_due or time.monotonic() > saved_at + _SAVE_SECONDS
            if state_file and is_unsaved and team.is_leader():
                save_state(state_file, model, optimiser, state)
                saved_at = time.monotonic()
    model.eval()
    team.wait()  # for the leader's last files


def _descend(loss: Tensor, optimiser: Optimizer, rate: float, max_norm: float) -> float:
    """One step. It gives the loss, or NaN if the gradient is not finite."""
    optimiser.zero_grad()
    loss.backward()
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    if max_norm and not nn.utils.clip_grad_norm_(parameters, max_norm).isfinite():
        return math.nan
    for group in optimiser.param_groups:
        group["lr"] = rate
    with torch.sparse.check_sparse_tensor_invariants(False):
        optimiser.step()
    return loss.item()


def _keep_if_best(state: Progress, figure: float, keep: Callable[[], None]) -> Progress:
    if state.best is not None and figure < state.best:
        return state._replace(stale=state.stale + 1)
    keep()
    return state._replace(best=figure, stale=0)


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is where DistributedDataParallel hooks in."""

    def __init__(self, model: nn.Module, loss_at: Callable[[int], Tensor]) -> None:
        super().__init__()
        self.model, self.loss_at = model, loss_at

    def forward(self, step: int) -> Tensor:
        return self.loss_at(step)


def _optimiser(model: nn.Module, parameters: list[nn.Parameter], config: LoopConfig) -> Optimizer:
    if config.optimiser == "adagrad":
        is_sparse = any(isinstance(part, nn.Embedding) and part.sparse for part in model.modules())
        return torch.optim.Adagrad(parameters, fused=parameters[0].is_cpu and not is_sparse)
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
        with naming_write_errors(folder):
            for name, figure in figures.items():
                writer.add_scalar(name, figure, step)
            writer.flush()

    with naming_write_errors(folder):
        writer = SummaryWriter(str(folder), purge_step=start + 1)
    try:
        yield plot
    finally:
        with naming_write_errors(folder):
            writer.close()
