"""Putting questions to the agent, one image at a time."""

import logging
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

import numpy as np

from reasoning.errors import InputError, ModelError
from vqa.agent.agent import Pair
from vqa.agent.walker import Ranking
from vqa.data.questions import Question
from vqa.evaluation.sheet import Cells, Prediction
from vqa.pipeline import Pipeline, Source
from vqa.text.words import question_words

log = logging.getLogger(__name__)
_GLANCE = 0.01  # less attention than this is left out

Work = Iterable[tuple[Source, Sequence[Question]]]


def predict(pipeline: Pipeline, work: Work) -> Iterator[Prediction]:
    """A question that cannot be put is reported, and left out."""
    for_marking, for_agent = tee(_put(pipeline, work))
    results = pipeline.rank(pair for _, pair in for_agent)
    for ranking, (question, _) in zip(results, for_marking, strict=True):
        yield Prediction(
            question.id,
            ranking.best_text,
            confidence=ranking.answers[0].chance if ranking.answers else 0.0,
            is_reachable=question.answer in ranking.facts.outcome_texts,
            attention=None if question.regions is None else _cells(ranking),
        )


def shuffled(image_ids: Sequence[str], seed: int = 0) -> dict[str, str]:
    """For each image, another whose questions it gets: a control for blind guessing."""
    order = sorted(image_ids)
    random.Random(seed).shuffle(order)
    return dict(zip(order[1:] + order[:1], order, strict=True))


def _put(pipeline: Pipeline, work: Work) -> Iterator[tuple[Question, Pair]]:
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
            facts = pipeline.facts(image, list(asked.values()), remember=False)
        except ModelError:
            raise
        except InputError as error:
            log.warning("%s", error)
            continue
        yield from zip(asked, zip(facts, asked.values(), strict=True), strict=True)


def _cells(ranking: Ranking) -> Cells:
    nodes = np.flatnonzero(ranking.attention >= _GLANCE)
    cells = np.column_stack([ranking.facts.arena.boxes[nodes], ranking.attention[nodes]])
    return cells.astype(float).round(4).tolist()
