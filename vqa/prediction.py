"""Answering a file of questions, one image at a time."""

import json
import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import tee
from pathlib import Path

from tqdm import tqdm

from reasoning.errors import InputError
from vqa.facts import Facts
from vqa.pipeline import Pipeline, Source
from vqa.questions import Question
from vqa.ranking import best_text, judge
from vqa.words import Words, question_words

log = logging.getLogger(__name__)


def predict(
    pipeline: Pipeline, questions: Sequence[Question], images: Iterable[tuple[str, Source]]
) -> dict[str, str]:
    """Answers by question id. A question that cannot be put is reported, and left out."""
    for_ids, for_agent = tee(_put(pipeline, questions, images))
    answers = map(best_text, judge(pipeline.model.agent, (pair for _, pair in for_agent)))
    rows = zip((question_id for question_id, _ in for_ids), answers, strict=True)
    return dict(tqdm(rows, "answering", len(questions), disable=None))


def shuffle_images(questions: Sequence[Question], seed: int = 0) -> list[Question]:
    """The same questions, each image's put to another image: a control for blind guessing."""
    order = sorted({question.image_id for question in questions})
    random.Random(seed).shuffle(order)
    other = dict(zip(order, order[1:] + order[:1], strict=True))
    return [question._replace(image_id=other[question.image_id]) for question in questions]


def predictions_json(questions: Sequence[Question], predictions: Mapping[str, str]) -> bytes:
    """GQA's submission format, with an empty prediction for a question that has none."""
    rows = [{"questionId": q.id, "prediction": predictions.get(q.id, "")} for q in questions]
    return json.dumps(rows).encode()


def _put(
    pipeline: Pipeline, questions: Sequence[Question], images: Iterable[tuple[str, Source]]
) -> Iterator[tuple[str, tuple[Facts, Words]]]:
    waiting: dict[str, dict[str, Words]] = defaultdict(dict)
    for question in questions:
        try:
            waiting[question.image_id][question.id] = question_words(question.text)
        except InputError as error:
            log.warning("question %s: %s", question.id, error)

    for image_id, image in images:
        if asked := waiting.pop(image_id, None):
            if isinstance(image, Path):
                pipeline.load_sight()  # so that its failure is not taken for one photo's
            try:
                facts = pipeline.facts(image, list(asked.values()))
            except InputError as error:
                log.warning("%s", error)
                continue
            yield from zip(asked, zip(facts, asked.values(), strict=True), strict=True)
    if waiting:
        log.warning(
            "no photo or graph for %d images, such as %s",
            len(waiting),
            ", ".join(list(waiting)[:5]),
        )
