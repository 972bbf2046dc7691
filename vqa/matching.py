"""Match features: the ways in which a question's word can refer to a graph's label."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np

from vqa.facts import short_answer
from vqa.ontology import GENDERS, Ontology
from vqa.words import Words, split_words, stem, stems

_LONGEST_PHRASE = 5
_PRONOUNS = {"male": ("he", "him", "his"), "female": ("she", "her")}
_FUNCTION_WORDS = frozenset({"the", "of", "to", "a", "and"})


class Match(IntEnum):
    SPELLING = 0  # "shoes" for shoes, but not for shoe
    STEM = 1  # or a synonym
    CATEGORY = 2  # "animal" for dog
    BROADER = 3  # "woman" for lady; "racket" for tennis racket
    NARROWER = 4  # "lady" for woman
    SHARED_WORD = 5


class Matcher:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._compounds = {stems(name) for name in ontology.names if len(stems(name)) > 1}
        self._narrower, self._synonyms = defaultdict(list), defaultdict(list)
        for label, others in ontology.resembles.items():
            for other in others:
                self._narrower[other].append(label)
        for label, others in ontology.synonyms.items():
            for other in others:
                self._synonyms[other].append(label)
                self._synonyms[label].append(other)
        self.phrases = lru_cache(maxsize=20_000)(self._phrases_for)

    def fill(self, out: np.ndarray, words: Words, labels: Sequence[str]) -> None:
        """Set the matches in `out`, a zeroed [words, features, labels] array."""
        spans = self.spans(words)
        for column, label in enumerate(labels):
            phrases = self.phrases(label)
            for phrase in phrases.keys() & spans.keys():
                for start, end, is_whole in spans[phrase]:
                    match = phrases[phrase] if is_whole else Match.SHARED_WORD
                    out[start:end, match, column] = 1
                    if match == Match.STEM and words[start:end] == split_words(label):
                        out[start:end, Match.SPELLING, column] = 1

    def spans(self, words: Words) -> dict[Words, list[tuple[int, int, bool]]]:
        """Where each phrase stands, and whether it is whole: "dog" in "hot dog" is not."""
        stemmed = tuple(map(stem, words))
        bounds = [
            (start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1)
        ]
        compounds = [(start, end) for start, end in bounds if stemmed[start:end] in self._compounds]
        spans = defaultdict(list)
        for start, end in bounds:
            is_part = any(a <= start and end <= b and end - start < b - a for a, b in compounds)
            spans[stemmed[start:end]].append((start, end, not is_part))
        return spans

    def _phrases_for(self, label: str) -> dict[Words, Match]:
        own = stems(label)
        phrases: dict[Words, Match] = {
            (word,): Match.SHARED_WORD for word in own if word not in _FUNCTION_WORDS
        }
        if own in self._compounds:
            phrases[own[-1:]] = Match.BROADER
        pronouns = _PRONOUNS.get(GENDERS.get(label, ""), ())
        for match, texts in (
            (Match.NARROWER, self._narrower.get(label, ())),
            (Match.BROADER, self._ontology.resembles.get(label, ())),
            (Match.CATEGORY, (*self._ontology.categories.get(label, ()), *pronouns)),
            (Match.STEM, (label, short_answer(label), *self._synonyms.get(label, ()))),
        ):
            phrases |= dict.fromkeys(map(stems, texts), match)
        return phrases
