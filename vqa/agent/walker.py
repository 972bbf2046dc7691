"""What every walker offers: ranked answers, the walks behind them, and a loss to learn by."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor, nn

from reasoning.walk.environment import Arenas
from reasoning.walk.imitation import KnownWalks
from reasoning.walk.query import Queries
from reasoning.walk.readout import Kind
from vqa.agent.facts import Facts
from vqa.agent.steps import Step
from vqa.agent.trace import Trace, Tracer

NO_ANSWER = "unknown"  # when the graph has nothing to walk to


class Candidate(NamedTuple):
    text: str
    chance: float
    kind: Kind
    outcome: int | None  # None if no walk of the agent's gives it


class Support(NamedTuple):
    """The walks behind one answer."""

    traces: list[Trace]
    is_guess: bool = False  # whether they missed what the question takes for granted
    matches: Sequence[list[Step]] = ()  # the walks to everything that answers


class Walks(Protocol):
    """All that were weighed for one question."""

    def support(self, answer: Candidate, with_matches: bool) -> Support: ...

    @property
    def tracers(self) -> list[Tracer]:
        """For a debate, which needs the score of every step that was not taken."""
        ...


class Ranking(NamedTuple):
    answers: list[Candidate]  # best first; empty if there is no walk
    facts: Facts
    attention: np.ndarray  # [nodes] the chance of being a walk's last object
    found: float  # the chance that the walks found what the question takes for granted
    walks: Walks

    @property
    def best_text(self) -> str:
        return self.answers[0].text if self.answers else NO_ANSWER


class Objective(NamedTuple):
    rewards: Tensor  # [questions, outcomes]
    known_walks: KnownWalks | None  # to imitate
    rollouts: int | None  # None for the exact gradient
    entropy_bonus: float


class Walker(Protocol):
    @property
    def policy(self) -> nn.Module: ...

    @property
    def uncertainty(self) -> nn.Module:
        """The part of the policy that learns on detected graphs, and only there."""
        ...

    def rank(
        self, arenas: Arenas, queries: Queries, facts: Sequence[Facts], top_k: int
    ) -> list[Ranking]: ...

    def loss(self, arenas: Arenas, queries: Queries, objective: Objective) -> Tensor: ...
