"""What the agent makes of one question."""

from typing import NamedTuple

import numpy as np

from reasoning.walk.readout import Evidence, Kind
from vqa.agent.agent import Run
from vqa.agent.facts import Facts

NO_ANSWER = "unknown"  # when the graph has nothing to walk to


class Ranked(NamedTuple):
    text: str
    chance: float
    kind: Kind
    outcome: int
    walks: tuple[list[int], ...] = ()  # their actions, where a beam search found them


class Weighing(NamedTuple):
    """The batch's tensors that an explanation reads, and the question's row in them."""

    run: Run
    evidence: Evidence
    row: int


class Judged(NamedTuple):
    answers: list[Ranked]  # best first; empty if there is no walk
    facts: Facts
    attention: np.ndarray  # [nodes] the chance of being a walk's last object
    weighing: Weighing | None  # None after a beam search

    @property
    def best_text(self) -> str:
        return self.answers[0].text if self.answers else NO_ANSWER
