"""Walking step by step, many walkers at once: by sampling, or by beam search."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import scatter_logsumexp
from reasoning.walk.segments import max_by

REST = -1  # the action of waiting on a value, which has no self-loop in the arena


class Walkers(NamedTuple):
    """Sorted by query."""

    query: Tensor  # [walkers]
    position: Tensor
    memory: Tensor  # [walkers, width] whatever the policy keeps of the walk so far
    actions: Tensor  # [walkers, steps so far]
    log_prob: Tensor  # [walkers]
    entropy: Tensor  # [walkers] summed over the steps

    @classmethod
    def start(cls, query: Tensor, position: Tensor, memory: Tensor) -> Walkers:
        zeros = torch.zeros(len(query), device=query.device)
        return cls(query, position, memory, query.new_zeros(len(query), 0), zeros, zeros)

    def select(self, rows: Tensor) -> Walkers:
        return Walkers(*(field.index_select(0, rows) for field in self))


class Options(NamedTuple):
    """Every action open to every walker."""

    walker: Tensor  # [options]
    action: Tensor
    target: Tensor

    def where(self, is_kept: Tensor) -> Options:
        rows = is_kept.nonzero()[:, 0]
        return Options(*(field.index_select(0, rows) for field in self))

    def join(self, other: Options) -> Options:
        return Options(*map(torch.cat, zip(self, other, strict=True)))


class Stepper(Protocol):
    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        """[options]"""

    def remember(self, walkers: Walkers) -> Tensor:
        """The memory of walkers that have just taken their last action."""


# From walkers, the walker of each option and its log-chance, to the options taken.
Chooser = Callable[[Walkers, Tensor, Tensor], Tensor]


class Environment(Protocol):
    def open_to(self, walkers: Walkers) -> Options: ...


class Exits:
    """The actions out of each node."""

    def __init__(self, source: Tensor, action: Tensor, target: Tensor, num_nodes: int) -> None:
        order = source.argsort(stable=True)
        self._action, self._target = action[order], target[order]
        self._degree = source.bincount(minlength=num_nodes)
        self._first = self._degree.cumsum(0) - self._degree

    @classmethod
    def of(cls, arenas: Arenas) -> Exits:
        values = arenas.is_value.nonzero()[:, 0]
        source, target = (torch.cat([ends, values]) for ends in (arenas.source, arenas.target))
        action = torch.arange(len(source), device=source.device)
        action[len(arenas.source) :] = REST
        return cls(source, action, target, arenas.num_nodes)

    def open_to(self, walkers: Walkers) -> Options:
        return self.out_of(walkers.position)

    def out_of(self, position: Tensor) -> Options:
        degree = self._degree[position]
        walker = torch.repeat_interleave(degree)
        shift = self._first[position] - (degree.cumsum(0) - degree)
        rows = torch.arange(len(walker), device=walker.device) + shift.index_select(0, walker)
        return Options(
            walker, self._action.index_select(0, rows), self._target.index_select(0, rows)
        )


def walk(
    walkers: Walkers, environment: Environment, policy: Stepper, choose: Chooser, steps: int
) -> Walkers:
    for _ in range(steps):
        options = environment.open_to(walkers)
        walkers = take(walkers, options, policy.logits(walkers, options), choose)
        walkers = walkers._replace(memory=policy.remember(walkers))
    return walkers


def log_chances(walkers: Walkers, options: Options, logits: Tensor) -> Tensor:
    """[options] a softmax for each walker."""
    logits = logits.float()
    totals = scatter_logsumexp(logits[:, None], options.walker, len(walkers.query))[:, 0]
    return logits - totals.index_select(0, options.walker)


def take(walkers: Walkers, options: Options, logits: Tensor, choose: Chooser) -> Walkers:
    """One decision."""
    log_probs = log_chances(walkers, options, logits)
    surprise = -log_probs.clamp(min=-50).exp() * log_probs
    entropy = walkers.entropy.index_add(0, options.walker, surprise)
    taken = choose(walkers, options.walker, log_probs.detach())
    parents = walkers._replace(entropy=entropy).select(options.walker[taken])
    return parents._replace(
        position=options.target[taken],
        actions=torch.cat([parents.actions, options.action[taken, None]], dim=1),
        log_prob=parents.log_prob + log_probs[taken],
    )


def reinforce_loss(walkers: Walkers, reward: Tensor, entropy_bonus: float) -> Tensor:
    """REINFORCE as published: the baseline is the batch's mean reward, and is scaled out too."""
    advantage = (reward - reward.mean()) / (reward.std(correction=0) + 1e-6)
    entropy = walkers.entropy.mean() / walkers.actions.shape[1]
    return -(advantage * walkers.log_prob).mean() - entropy_bonus * entropy


def greedy(walkers: Walkers, walker: Tensor, log_probs: Tensor) -> Tensor:
    """The likeliest option of each walker."""
    count = len(walkers.query)
    is_best = log_probs == max_by(log_probs, walker, count, -torch.inf)[walker]
    return max_by(torch.arange(len(walker), device=walker.device) * is_best, walker, count, 0)


def sample(walkers: Walkers, walker: Tensor, log_probs: Tensor) -> Tensor:
    """One option for each walker, by the Gumbel-max trick."""
    return greedy(walkers, walker, log_probs + _gumbel(log_probs))


def beam(width: int, is_drawn: bool = False) -> Chooser:
    """Keeps each query's likeliest walks, best first; or draws them, without replacement."""

    def choose(walkers: Walkers, walker: Tensor, log_probs: Tensor) -> Tensor:
        totals = walkers.log_prob.detach()[walker] + log_probs
        order = (totals + _gumbel(totals) if is_drawn else totals).argsort(
            descending=True, stable=True
        )
        query, by_query = walkers.query[walker[order]].sort(stable=True)
        rank = torch.arange(len(query), device=query.device) - torch.searchsorted(query, query)
        return order[by_query[rank < width]]

    return choose


def _gumbel(like: Tensor) -> Tensor:
    return -torch.empty_like(like).exponential_().clamp(min=1e-20).log()
