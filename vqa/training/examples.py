"""Batches of questions to learn from, each a function of the seed and the step alone."""

import random
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from vqa.agent.facts import Facts
from vqa.data.generator import SCENES_AT_HAND, Generated, QuestionGenerator
from vqa.data.generator.from_boxes import BoxQuestions
from vqa.text.words import MAX_QUESTION_WORDS, Words, split_words
from vqa.training.corpus import Corpus

_POOL = 8  # batches drawn together and sorted by length, so that little is padding
_QUESTIONS_A_SCENE = 8  # generated from each while it is at hand
_PHOTOS_A_POOL = 10  # with graphs; making a photo ready costs as much as a dozen questions
_FURTHER_SHARE, _MOST_ASKED = 0.35, 2  # on photos without graphs: of a pool, and by people of each


class Example(NamedTuple):
    facts: Facts
    words: Words
    truth: Generated


class ExampleSampler:
    """Real and generated questions about some images, put to their true or detected graphs."""

    def __init__(
        self,
        image_ids: Iterable[str],
        facts: Callable[[str, Words], Facts],  # for an image and a question
        corpus: Corpus,
        generator: QuestionGenerator,
        withheld: Collection[str] = (),  # images whose real questions are left out
    ) -> None:
        self._image_ids = sorted(image_ids)
        random.Random(0).shuffle(self._image_ids)
        self._facts, self._corpus, self._generator = facts, corpus, generator
        self._real = corpus.question_rows(set(self._image_ids).difference(withheld))
        self._pool = lru_cache(1)(self._draw_pool)

    def real(self, limit: int) -> list[Example]:
        chosen = random.Random(0).sample(self._real, min(limit, len(self._real)))
        return [self._example(*self._real_question(row)) for row in chosen]

    def generated(self, count: int) -> list[Example]:
        return [self._example(*pair) for pair in self.draw(count, 0, random.Random(0))]

    def draw(
        self, count: int, real_share: float, rng: random.Random, drawn: int = 0
    ) -> list[tuple[str, Generated]]:
        """Questions with their image ids, after `drawn` earlier ones."""
        at_hand = self._at_hand(drawn)
        return [
            self._real_question(rng.choice(self._real))
            if self._real and rng.random() < real_share
            else self._generator.draw(at_hand, rng)
            for _ in range(count)
        ]

    def batch(self, index: int, size: int, real_share: float, seed: str) -> list[Example]:
        return self._pool(index // _POOL, size, real_share, seed)[index % _POOL]

    def _at_hand(self, drawn: int) -> list[str]:
        """The generator tries many scenes for one question, so it gets a sliding, cached few."""
        if len(self._image_ids) <= SCENES_AT_HAND:
            return self._image_ids
        start = drawn // _QUESTIONS_A_SCENE % len(self._image_ids)
        ahead = self._image_ids[start : start + SCENES_AT_HAND]
        return ahead + self._image_ids[: SCENES_AT_HAND - len(ahead)]

    def _draw_pool(
        self, index: int, size: int, real_share: float, seed: str
    ) -> list[list[Example]]:
        rng, count = random.Random(f"{seed} {index}"), _POOL * size
        examples = [
            self._example(*pair) for pair in self.draw(count, real_share, rng, index * count)
        ]
        examples.sort(key=lambda example: len(example.words))
        return rng.sample(
            [examples[start : start + size] for start in range(0, count, size)], _POOL
        )

    def _real_question(self, row: int) -> tuple[str, Generated]:
        question = self._corpus.question(row)
        return question.image_id, Generated(question.text, question.answer)

    def _example(self, image_id: str, truth: Generated) -> Example:
        words = split_words(truth.question)[:MAX_QUESTION_WORDS]
        return Example(self._facts(image_id, words), words, truth)


class PhotoSampler(ExampleSampler):
    """Each pool is about a few photos. Those without a graph have people's questions and boxes."""

    def __init__(
        self,
        image_ids: Collection[str],
        facts: Callable[[str, Words], Facts],
        corpus: Corpus,
        generator: QuestionGenerator,
        boxes: BoxQuestions,
    ) -> None:
        super().__init__(
            (key for key in image_ids if key in corpus.scenes), facts, corpus, generator
        )
        self._further, self._boxes = sorted(set(image_ids) - set(self._image_ids)), boxes

    def draw(
        self, count: int, real_share: float, rng: random.Random, drawn: int = 0
    ) -> list[tuple[str, Generated]]:
        further: list[tuple[str, Generated]] = []
        most = int(_FURTHER_SHARE * count)
        for key in rng.sample(self._further, min(most, len(self._further))):
            if len(further) >= most:
                break
            asked = self._asked([key])
            further += rng.sample(asked, min(_MOST_ASKED, len(asked)))
            further += [(key, truth) for truth in self._boxes.questions(key, rng)]
        del further[most:]
        few = rng.sample(self._image_ids, min(_PHOTOS_A_POOL, len(self._image_ids)))
        real = self._asked(few)
        return further + [
            rng.choice(real)
            if real and rng.random() < real_share
            else self._generator.draw(few, rng)
            for _ in range(count - len(further))
        ]

    def _asked(self, image_ids: Iterable[str]) -> list[tuple[str, Generated]]:
        return [
            (key, Generated(question.text, question.answer))
            for key in image_ids
            for question in self._corpus.questions_about(key)
        ]
