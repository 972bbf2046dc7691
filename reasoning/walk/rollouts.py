"""Walking step by step, many walkers at once: by sampling, or by beam search."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import scatter_logsumexp
from reasoning.walk.segments import max_by, sum_by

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


class Stepper(Protocol):
    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        """[options]"""

    def remember(self, walkers: Walkers) -> Tensor:
        """The memory of walkers that have just taken their last action."""


# From walkers, the walker of each option and its log-chance, to the options taken.
Chooser = Callable[[Walkers, Tensor, Tensor], Tensor]


class Exits:
    """The actions out of each node."""

    def __init__(self, arenas: Arenas) -> None:
        values = arenas.is_value.nonzero()[:, 0]
        source = torch.cat([arenas.source, values])
        order = source.argsort(stable=True)
        self._action = order.where(order < len(arenas.source), REST)
        self._target = torch.cat([arenas.target, values])[order]
        self._degree = source.bincount(minlength=arenas.num_nodes)
        self._first = self._degree.cumsum(0) - self._degree

    def open_to(self, position: Tensor) -> Options:
        degree = self._degree[position]
        walker = torch.repeat_interleave(degree)
        shift = self._first[position] - (degree.cumsum(0) - degree)
        rows = torch.arange(len(walker), device=walker.device) + shift[walker]
        return Options(walker, self._action[rows], self._target[rows])


def walk(walkers: Walkers, exits: Exits, policy: Stepper, choose: Chooser, steps: int) -> Walkers:
    for _ in range(steps):
        options = exits.open_to(walkers.position)
        walkers = take(walkers, options, policy.logits(walkers, options), choose)
        walkers = walkers._replace(memory=policy.remember(walkers))
    return walkers


def take(walkers: Walkers, options: Options, logits: Tensor, choose: Chooser) -> Walkers:
    """One decision."""
    count, logits = len(walkers.query), logits.float()
    totals = scatter_logsumexp(logits[:, None], options.walker, count)[:, 0]
    log_probs = logits - totals.index_select(0, options.walker)
    entropy = sum_by(-log_probs.clamp(min=-50).exp() * log_probs, options.walker, count)
    taken = choose(walkers, options.walker, log_probs.detach())
    parents = walkers._replace(entropy=walkers.entropy + entropy).select(options.walker[taken])
    return parents._replace(
        position=options.target[taken],
        actions=torch.cat([parents.actions, options.action[taken, None]], dim=1),
        log_prob=parents.log_prob + log_probs[taken],
    )


def sample(walkers: Walkers, walker: Tensor, log_probs: Tensor) -> Tensor:
    """One option for each walker, by the Gumbel-max trick."""
    draws = log_probs - torch.empty_like(log_probs).exponential_().clamp(min=1e-20).log()
    count = len(walkers.query)
    is_best = draws == max_by(draws, walker, count, -torch.inf)[walker]
    return max_by(torch.arange(len(walker), device=walker.device) * is_best, walker, count, 0)


def beam(width: int) -> Chooser:
    """Keeps each query's likeliest walks, best first."""

    def choose(walkers: Walkers, walker: Tensor, log_probs: Tensor) -> Tensor:
        order = (walkers.log_prob[walker] + log_probs).argsort(descending=True, stable=True)
        query, by_query = walkers.query[walker[order]].sort(stable=True)
        rank = torch.arange(len(query), device=query.device) - torch.searchsorted(query, query)
        return order[by_query[rank < width]]

    return choose
