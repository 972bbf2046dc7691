"""Walks to the text in a photo: from the thing asked about, along "says"."""

from typing import NamedTuple

import numpy as np

from reasoning.walk.environment import Move
from scene_graph.scene import count_objects
from scene_graph.text import SAYS, Text
from vqa.agent.case import Case
from vqa.agent.steps import Step, add_step
from vqa.text.matching import Matcher

_PLAUSIBLE = 0.01  # a fainter carrier is not shown


class TextWalk(NamedTuple):
    text: Text
    steps: list[Step]
    on_subject: float  # the chance that a thing which the question names carries it


def text_walks(case: Case, matcher: Matcher) -> list[TextWalk]:
    if not case.texts:
        return []
    facts, arena = case.facts, case.facts.arena
    source, target, label, move = arena.actions
    first = count_objects(facts.scene) - len(case.texts)
    is_says = np.array([text == SAYS for text in arena.labels])[label] & (move == Move.FORWARD)
    nodes, names = arena.naming
    is_named = np.array([matcher.is_mentioned(text, case.words) for text in arena.labels])
    sureness = arena.naming_share * arena.presence[nodes]
    areas = (arena.boxes[:, 2:] - arena.boxes[:, :2]).prod(axis=1)

    def entering(node: int, name: int | None = None) -> list[Step]:
        entry = np.flatnonzero((move == Move.ENTER) & (target == node))[0]
        add_step(steps := list[Step](), facts, entry, name)
        return steps

    walks = []
    for node, text in enumerate(case.texts, first):
        edges = np.flatnonzero(is_says & (target == node))
        carries = sureness * np.isin(nodes, source[edges])
        on_subject = float((carries * is_named[names]).max())
        # Failing the thing asked about, a sure and snug one: the sign, and not the street.
        worth = carries * (
            is_named[names] if on_subject > _PLAUSIBLE else (areas[nodes] + 1e-3) ** -0.5
        )
        best = int(worth.argmax())
        if carries[best] > _PLAUSIBLE:
            steps = entering(nodes[best], names[best])
            add_step(steps, facts, edges[source[edges] == nodes[best]][0])
        else:
            steps = entering(node)
        walks.append(TextWalk(text, steps, on_subject))
    return walks
