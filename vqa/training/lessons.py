"""Batches of questions to learn from, each a function of the seed and the step alone."""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from vqa.facts import Facts
from vqa.generator import Generated, QuestionGenerator
from vqa.questions import Question
from vqa.words import MAX_QUESTION_WORDS, Words, split_words

_POOL = 8  # batches drawn together and sorted by length, so that little is padding


class Lesson(NamedTuple):
    facts: Facts
    words: Words
    truth: Generated


class Lessons:
    """Real and generated questions about some images, put to their true or detected graphs."""

    def __init__(
        self,
        image_ids: Sequence[str],
        facts: Callable[[str, Words], Facts],  # for an image and a question
        questions: Sequence[Question],
        generator: QuestionGenerator,
    ) -> None:
        self._image_ids, self._facts, self._generator = sorted(image_ids), facts, generator
        self._pool = lru_cache(1)(self._draw_pool)
        is_here = set(image_ids).__contains__
        self._real = [
            (question.image_id, Generated(question.text, question.answer))
            for question in questions
            if is_here(question.image_id)
        ]

    def real(self, limit: int) -> list[Lesson]:
        chosen = random.Random(0).sample(self._real, min(limit, len(self._real)))
        return [self._lesson(*pair) for pair in chosen]

    def draw(self, count: int, real_share: float, rng: random.Random) -> list[Lesson]:
        return [
            self._lesson(
                *rng.choice(self._real)
                if self._real and rng.random() < real_share
                else self._generator.draw(self._image_ids, rng)
            )
            for _ in range(count)
        ]

    def batch(self, index: int, size: int, real_share: float, seed: int) -> list[Lesson]:
        return self._pool(index // _POOL, size, real_share, seed)[index % _POOL]

    def _draw_pool(self, index: int, size: int, real_share: float, seed: int) -> list[list[Lesson]]:
        rng = random.Random(f"{seed} {index}")
        lessons = sorted(self.draw(_POOL * size, real_share, rng), key=lambda item: len(item.words))
        return rng.sample(
            [lessons[start : start + size] for start in range(0, len(lessons), size)], _POOL
        )

    def _lesson(self, image_id: str, truth: Generated) -> Lesson:
        words = split_words(truth.question)[:MAX_QUESTION_WORDS]
        return Lesson(self._facts(image_id, words), words, truth)
