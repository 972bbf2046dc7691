"""Whether the things that a question takes for granted are there."""

from collections.abc import Sequence

import numpy as np

from scene_graph.opinion import Vlm
from vqa.agent.case import Case, Premise
from vqa.agent.facts import Facts
from vqa.text.matching import Match, Matcher
from vqa.text.premises import Noun, whether_there_is
from vqa.text.words import stems

PLAINLY_THERE = 0.2  # by the graph, so that the VLM need not be asked


def detect_premises(facts: Facts, nouns: Sequence[Noun], matcher: Matcher) -> list[Premise]:
    """With the chance that the likeliest object to fit each noun does."""
    arena, premises = facts.arena, []
    nodes, names = arena.naming
    for noun in nouns:
        fits = np.zeros(len(arena.labels), dtype=bool)
        for phrase in {stems(noun.text), stems(noun.kind)}:
            fits |= [
                matcher.phrases(label).get(phrase, Match.SHARED_WORD) != Match.SHARED_WORD
                for label in arena.labels
            ]
        shares = np.bincount(nodes, arena.naming_share * fits[names])
        premises.append(Premise(noun, float((shares * arena.presence * arena.is_entity).max())))
    return premises


def ask_about_premises(
    vlm: Vlm, jpeg: bytes, cases: Sequence[Case], known: dict[str, float]
) -> list[Case]:
    """The cases with the VLM's word on doubtful premises. `known` keeps that for one photo."""

    def question(premise: Premise) -> str | None:
        _, is_plural, kind = premise.noun
        if premise.detected >= PLAINLY_THERE:
            return None
        return whether_there_is(kind, is_plural and kind != "person")

    asked = {question(premise) for case in cases for premise in case.premises}
    if new := sorted(text for text in asked if text and text not in known):
        known.update(zip(new, (opinion.yes for opinion in vlm.ask(jpeg, new)), strict=True))
    return [
        case._replace(
            premises=[p._replace(affirmed=known.get(question(p) or "")) for p in case.premises]
        )
        for case in cases
    ]
