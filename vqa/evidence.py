"""Gathering what each question's answer may rest on, for training and answering alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Graph
from scene_graph.opinion import Opinion, Vlm
from scene_graph.scene import setting_nodes, without_setting
from vqa.agent.agent import Agent
from vqa.agent.case import Case
from vqa.agent.facts import Facts, gather_facts
from vqa.agent.premises import ask_about_premises, detect_premises
from vqa.photo_graphs import Perceived, PhotoGraphs
from vqa.text.intents import asks_about_text
from vqa.text.mentions import is_about_setting
from vqa.text.words import Words, as_sentence

_TOGETHER = 48  # questions, whose graphs are held at once
_MOST_SUGGESTED, _WORTH_LOOKING_FOR = 3, 0.05  # of the VLM's answers
_MOST_CLOSEUPS, _WORTH_A_LOOK = 4, 0.05  # for a question; the latter is a share of its attention


class Corrections(NamedTuple):
    """A user's, of one photo."""

    apply: Callable[[Graph], Graph]
    labels: frozenset[str]  # the names and attributes that they touch


def graph_cases(agent: Agent, graph: Graph, questions: Sequence[Words]) -> Iterator[Case]:
    if graph.boxes is None or graph.canvas is None:
        raise InputError("a scene graph needs boxes and a canvas")

    @cache
    def facts(with_setting: bool) -> Facts:
        """The node for the whole scene is no object, so only a question about it meets it."""
        return gather_facts(graph if with_setting else without_setting(graph), agent.ontology)

    def case(words: Words) -> Case:
        walked = facts(not has_setting or not words or is_about_setting(words))
        return Case(
            walked, words, detect_premises(walked, agent.premise_finder.nouns(words), agent.matcher)
        )

    has_setting = bool(setting_nodes(graph))
    return map(case, questions)


class PhotoEvidence(NamedTuple):
    agent: Agent
    graphs: PhotoGraphs
    vlm: Vlm | None = None
    reads_text: bool = False
    is_careful: bool = False

    def cases(
        self, photo: Perceived, questions: Sequence[Words], corrections: Corrections | None = None
    ) -> Iterator[Case]:
        if photo.regions.name_list.is_closed:
            for words in questions:
                yield from self._cases(self.graphs.for_question(photo, words), [words], corrections)
        else:
            yield from self._cases(photo, questions, corrections)

    def _cases(
        self, photo: Perceived, questions: Sequence[Words], corrections: Corrections | None
    ) -> Iterator[Case]:
        # A VLM would answer with names beyond a closed list.
        is_open, jpeg = not photo.regions.name_list.is_closed, photo.regions.jpeg
        vlm = self.vlm if jpeg and is_open else None
        for start in range(0, len(questions), _TOGETHER):
            asked = questions[start : start + _TOGETHER]
            opinions = vlm.ask(jpeg, list(map(as_sentence, asked))) if vlm else [None] * len(asked)
            cases = [
                self._case(photo, *pair, corrections) for pair in zip(asked, opinions, strict=True)
            ]
            if self.is_careful:
                cases = self._looking_closer(photo, cases, corrections)
            yield from ask_about_premises(vlm, jpeg, cases, photo.affirmed) if vlm else cases

    def _case(
        self,
        photo: Perceived,
        words: Words,
        opinion: Opinion | None,
        corrections: Corrections | None,
    ) -> Case:
        answers = list(opinion.answers.items())[:_MOST_SUGGESTED] if opinion else []
        suggested = [
            text for rank, (text, p) in enumerate(answers) if p > _WORTH_LOOKING_FOR * (rank > 0)
        ]
        nouns = self.agent.premise_finder.nouns(words)
        suggested += [n.text for n in nouns if not self.agent.premise_finder.is_listed(n.text)]
        texts = photo.read() if self.reads_text and asks_about_text(words) else []
        correct, corrected = corrections or (None, None)
        graph = self.graphs.graph(photo, words, suggested, texts, correct)
        facts = gather_facts(graph, self.agent.ontology)
        premises = detect_premises(facts, nouns, self.agent.matcher)
        return Case(facts, words, premises, True, opinion, texts, corrected)

    def _looking_closer(
        self, photo: Perceived, cases: list[Case], corrections: Corrections | None
    ) -> list[Case]:
        """A first walk shows which boxes each question turns on."""
        closer = []
        for case, ranking in zip(cases, self.agent.walk(c[:2] for c in cases), strict=True):
            nodes = np.argsort(-ranking.attention, kind="stable")[:_MOST_CLOSEUPS]
            boxes = case.facts.arena.boxes[nodes[ranking.attention[nodes] >= _WORTH_A_LOOK]]
            revised = self.graphs.look_closer(photo, boxes)
            closer.append(self._case(revised, case.words, case.opinion, corrections))
        return closer
