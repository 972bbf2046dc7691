"""The one training loop: AdamW with warm-up and decay, validation, and exact resumption."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from reasoning.errors import InputError
from reasoning.training.checkpoint import (
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
    under_prefix,
    with_prefix,
)

log = logging.getLogger(__name__)
_STATE_KIND = "training state"


@dataclass(frozen=True)
class LoopConfig:
    steps: int = 1000
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.02  # on matrices only
    max_gradient_norm: float = 2.0
    validate_every: int = 1000
    seed: int = 0


def train(
    model: nn.Module,
    loss_at: Callable[[int], Tensor],
    config: LoopConfig,
    *,
    title: str,
    validate: Callable[[int], float | None] | None = None,
    keep_best: Callable[[], None] | None = None,
    state_file: Path | None = None,
) -> None:
    """Minimise `loss_at(step)`, which must depend only on the step and torch's seed.

    `validate(step)` gives a figure to maximise, or None while the model is not fit to keep;
    `keep_best` is called when it improves. An existing `state_file` is resumed from.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    start, best = 0, None
    if state_file is not None and state_file.exists():
        start, best = _restore(state_file, model, optimiser)

    losses = []
    progress = tqdm(range(start, config.steps), title, config.steps, initial=start, disable=None)
    for step in progress:
        torch.manual_seed(config.seed * 1_000_003 + step)
        model.train()
        for group in optimiser.param_groups:
            group["lr"] = config.learning_rate * _schedule(step / config.steps, 1 / config.steps)
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(parameters, config.max_gradient_norm).isfinite():
            raise InputError(f"{title} diverged at step {step}; lower the learning rate")
        optimiser.step()
        losses.append(loss.item())

        done = step + 1
        if done == config.steps or (config.validate_every and done % config.validate_every == 0):
            model.eval()
            log.info("%s: step %d, loss %.3f", title, done, sum(losses) / len(losses))
            losses.clear()
            figure = validate(done) if validate else None
            if keep_best and figure is not None and (best is None or figure >= best):
                best = figure
                keep_best()
            if state_file is not None:
                _save(state_file, model, optimiser, done, best)
    model.eval()


def _schedule(progress: float, step: float) -> float:
    """Up over the first 2%, level, then down over the last 60%."""
    return min((progress + step) / 0.02, 1.0, (1 - progress) / 0.6)


def _save(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int, best: float | None
) -> None:
    tensors = with_prefix("model", model.state_dict())
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= with_prefix(f"optimiser.{index}", moments)
    save_checkpoint(path, _STATE_KIND, Checkpoint(tensors, {"step": step, "best": best}))


def _restore(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[int, float | None]:
    tensors, description = load_checkpoint(path, _STATE_KIND)
    model.load_state_dict(under_prefix("model", tensors))
    state = optimiser.state_dict()
    for name, value in under_prefix("optimiser", tensors).items():
        index, moment = name.split(".")
        state["state"].setdefault(int(index), {})[moment] = value
    optimiser.load_state_dict(state)
    return description["step"], description["best"]
