"""Everything that answers a question, where several things do: "what is she wearing?"."""

import math

import numpy as np
import torch

from scene_graph.boxes import nested
from vqa.agent.facts import Facts
from vqa.agent.implications import SUGGESTS
from vqa.agent.steps import Step, last_box, reads_name
from vqa.agent.trace import Tracer

MOST_MATCHES = 20
_MARGIN = 4.0  # of log-weight; the agent has likings among things that all fit
_AS_SURE = 0.5  # of the best walk's confidence, so that a detector's faint guesses stay out


def matching_walks(tracer: Tracer, facts: Facts, last_actions: np.ndarray) -> list[list[Step]]:
    """The best walk that finishes with one of these actions, then the others about as good."""
    arena, scores = facts.arena, tracer.best.finish_scores
    source, target, label, move = arena.actions
    best = int(np.where(last_actions, scores, -np.inf).argmax())
    if arena.labels[label[best]] == SUGGESTS:
        return []
    is_rival = (move == move[best]) & (scores > scores[best] - _MARGIN)
    if not arena.is_entity[target[best]]:
        is_rival &= label == label[best]
    sureness = arena.confidence * arena.presence[source] * arena.presence[target]
    rivals = np.flatnonzero(is_rival & (sureness >= _AS_SURE * sureness[best]))
    order = [best, *rivals[np.argsort(-scores[rivals], kind="stable")].tolist()]
    # An object has one name, though a detector offers several.
    key = source.__getitem__ if reads_name(arena, best) else int
    distinct = {key(action): action for action in reversed(order)}
    actions = [action for action in dict.fromkeys(order) if distinct[key(action)] == action]

    traces = [tracer.trace(np.arange(len(scores)) == a) for a in actions[:MOST_MATCHES]]
    least = _AS_SURE * _sureness(traces[0].steps)
    walks = [t.steps for t in traces if t.misfit is None and _sureness(t.steps) >= least]
    return walks if not facts.is_soft or not walks else _each_once(walks)


def _each_once(walks: list[list[Step]]) -> list[list[Step]]:
    """A detector often boxes one thing several times."""
    boxes = list(map(last_box, walks))
    is_nested, answers = (
        nested(torch.tensor(boxes)).tolist(),
        [steps[-1]["label"] for steps in walks],
    )
    return [
        steps
        for row, steps in enumerate(walks)
        if not any(is_nested[row][other] and answers[other] == answers[row] for other in range(row))
    ]


def _sureness(steps: list[Step]) -> float:
    return math.prod(step["confidence"] * (step["relation_confidence"] or 1) for step in steps)
