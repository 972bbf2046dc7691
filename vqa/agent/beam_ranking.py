"""The published walker's answers: each is as likely as the best walk that gives it."""

import math
from collections.abc import Sequence

import numpy as np

from reasoning.walk.environment import Arenas
from reasoning.walk.hopper import Hopper
from reasoning.walk.query import Queries
from reasoning.walk.readout import FIRST_LABEL, Kind
from reasoning.walk.rollouts import REST, beam
from vqa.agent.agent import outcome_texts
from vqa.agent.facts import Facts
from vqa.agent.judgement import Judged, Ranked


def judge_by_beam(
    policy: Hopper, arenas: Arenas, queries: Queries, facts: Sequence[Facts], top_k: int
) -> list[Judged]:
    hops, steps = policy(arenas, queries, beam(policy.config.beam_width)), policy.config.steps
    routed = hops.is_yes_no.abs().sigmoid().tolist()
    first_action = np.cumsum([0] + [len(item.arena.confidence) for item in facts]).tolist()
    texts = [outcome_texts(item) for item in facts]
    answers: list[dict[str, Ranked]] = [{} for _ in facts]
    for walkers, outcomes in hops.episodes:
        columns = walkers.query, outcomes, walkers.log_prob, walkers.actions
        for row, outcome, log_prob, actions in zip(*(c.tolist() for c in columns), strict=True):
            text, is_open = texts[row][outcome], outcome >= FIRST_LABEL
            if text and text not in answers[row] and len(answers[row]) < top_k:
                walks = tuple(
                    [a - first_action[row] for a in actions[start : start + steps] if a != REST]
                    for start in ((0,) if is_open else (0, steps))
                )
                chance, kind = math.exp(log_prob) * routed[row], Kind.END if is_open else Kind.HOLDS
                answers[row][text] = Ranked(text, chance, kind, outcome, walks)
    ranked = [list(by_text.values()) for by_text in answers]
    return [
        Judged(best, item, _attention(item, best[0].walks if best else ()), None)
        for best, item in zip(ranked, facts, strict=True)
    ]


def _attention(facts: Facts, walks: Sequence[list[int]]) -> np.ndarray:
    arena, attention = facts.arena, np.zeros(len(facts.arena.presence))
    for walk in walks:
        nodes = arena.actions[1, walk]
        attention[nodes[arena.is_entity[nodes]][-1:]] += 1 / len(walks)
    return attention
