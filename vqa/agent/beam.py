"""The published walker: an answer is as likely as the best walk to it that a beam search finds."""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from reasoning.devices import fast_dtype, mixed_precision
from reasoning.errors import ModelError
from reasoning.walk.environment import Arenas
from reasoning.walk.estimators import is_yes_no, recurrent_loss
from reasoning.walk.query import Queries
from reasoning.walk.readout import FIRST_LABEL, Kind
from reasoning.walk.recurrent import RecurrentPolicy
from reasoning.walk.rollouts import REST, beam, sample
from vqa.agent.facts import Facts
from vqa.agent.steps import Step, add_step
from vqa.agent.trace import Trace, Tracer
from vqa.agent.walker import Candidate, Objective, Ranking, Support


class BeamWalker:
    def __init__(self, policy: RecurrentPolicy) -> None:
        self.policy, self.uncertainty = policy, nn.Module()

    def rank(
        self, arenas: Arenas, queries: Queries, facts: Sequence[Facts], top_k: int
    ) -> list[Ranking]:
        config = self.policy.config
        rollouts = self.policy(arenas, queries, beam(config.beam_width))
        routed = rollouts.is_yes_no.abs().sigmoid().tolist()
        first_action = np.cumsum([0] + [len(item.arena.confidence) for item in facts]).tolist()
        beams = [_Beam(item) for item in facts]
        for walkers, outcomes in rollouts.episodes:
            columns = walkers.query, outcomes, walkers.log_prob, walkers.actions
            for row, outcome, log_prob, actions in zip(*(c.tolist() for c in columns), strict=True):
                text, is_open = facts[row].outcome_texts[outcome], outcome >= FIRST_LABEL
                if text and text not in beams[row].actions:
                    chance = math.exp(log_prob) * routed[row]
                    kind = Kind.END if is_open else Kind.HOLDS
                    beams[row].answers.append(Candidate(text, chance, kind, outcome))
                    beams[row].actions[text] = [
                        [
                            a - first_action[row]
                            for a in actions[start:][: config.steps]
                            if a != REST
                        ]
                        for start in ((0,) if is_open else (0, config.steps))
                    ]
        return [
            Ranking(walks.answers[:top_k], item, walks.attention(), 1.0, walks)
            for walks, item in zip(beams, facts, strict=True)
        ]

    def loss(self, arenas: Arenas, queries: Queries, objective: Objective) -> Tensor:
        rewards, _, count, entropy_bonus = objective
        with mixed_precision(rewards.device, fast_dtype(rewards.device)):
            rollouts = self.policy(arenas, queries, sample, count, is_yes_no(rewards))
        return recurrent_loss(rollouts, rewards, entropy_bonus)


class _Beam:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.answers: list[Candidate] = []  # best first
        self.actions: dict[str, list[list[int]]] = {}  # of each answer's walks

    def support(self, answer: Candidate, with_matches: bool) -> Support:
        walks: list[list[Step]] = []
        for actions in self.actions[answer.text]:
            walks.append([])
            for action in actions:
                add_step(walks[-1], self._facts, action)
        return Support([Trace(steps) for steps in walks if steps])

    @property
    def tracers(self) -> list[Tracer]:
        raise ModelError("a debate needs the look-ahead policy, and this model has the other")

    def attention(self) -> np.ndarray:
        arena, walks = self._facts.arena, next(iter(self.actions.values()), [])
        attention = np.zeros(len(arena.presence))
        for walk in walks:
            nodes = arena.actions[1, walk]
            attention[nodes[arena.is_entity[nodes]][-1:]] += 1 / len(walks)
        return attention
