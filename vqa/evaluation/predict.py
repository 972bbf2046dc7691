"""Putting questions to the agent, one image at a time."""

import logging
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

import numpy as np

from reasoning.errors import InputError, ModelError
from vqa.agent.case import Case
from vqa.agent.decision import decide
from vqa.agent.walker import Ranking
from vqa.data.questions import Question
from vqa.evaluation.sheet import Cells, Prediction
from vqa.explain.answers import worded_answers
from vqa.pipeline import Pipeline, Source
from vqa.text.words import question_words

log = logging.getLogger(__name__)
_GLANCE = 0.01  # less attention than this is left out

Work = Iterable[tuple[Source, Sequence[Question]]]


def predict(pipeline: Pipeline, work: Work) -> Iterator[Prediction]:
    """A question that cannot be put is reported, and left out."""
    for_marking, for_agent = tee(_put(pipeline, work))
    for decision, (question, _) in zip(
        decide(pipeline.model, (c for _, c in for_agent)), for_marking, strict=True
    ):
        case = decision.case
        yield Prediction(
            question.id,
            decision.label,
            confidence=decision.confidence,
            is_reachable=question.answer
            in (*case.facts.outcome_texts, *(t.text.lower() for t in case.texts)),
            basis=worded_answers(decision)[0]["basis"] if case.is_photo else None,
            attention=None if question.regions is None else _cells(decision.ranking),
        )


def shuffled(image_ids: Sequence[str], seed: int = 0) -> dict[str, str]:
    """For each image, another whose questions it gets: a control for blind guessing."""
    order = sorted(image_ids)
    random.Random(seed).shuffle(order)
    return dict(zip(order[1:] + order[:1], order, strict=True))


def _put(pipeline: Pipeline, work: Work) -> Iterator[tuple[Question, Case]]:
    for image, questions in work:
        asked = {}
        for question in questions:
            try:
                asked[question] = question_words(question.text)
            except InputError as error:
                log.warning("question %s: %s", question.id, error)
        if not asked:
            continue
        try:
            cases = pipeline.gather(pipeline.perceive(image, remember=False), list(asked.values()))
        except ModelError:
            raise
        except InputError as error:
            log.warning("%s", error)
            continue
        yield from zip(asked, cases, strict=True)


def _cells(ranking: Ranking) -> Cells:
    nodes = np.flatnonzero(ranking.attention >= _GLANCE)
    cells = np.column_stack([ranking.facts.arena.boxes[nodes], ranking.attention[nodes]])
    return cells.astype(float).round(4).tolist()
