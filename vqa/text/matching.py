"""Match features: the ways in which a question's word can refer to a graph's label."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import combinations

import numpy as np

from vqa.text.ontology import GENDERS, Ontology
from vqa.text.words import Words, short_answer, split_words, stem, stems

_LONGEST_PHRASE = 5
_PRONOUNS = {"male": ("he", "him", "his"), "female": ("she", "her")}
_FUNCTION_WORDS = frozenset({"the", "of", "to", "a", "and"})
_NEGATIONS = frozenset({"no", "not"})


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
        self.spans = lru_cache(maxsize=2000)(self._spans_of)
        self.phrases = lru_cache(maxsize=20_000)(self._phrases_for)

    def fill(self, out: np.ndarray, words: Words, labels: Sequence[str]) -> None:
        """Set the matches in `out`, a zeroed [words, features, labels] array."""
        spans = self.spans(words)
        phrases_said = set(spans)
        for column, phrases in enumerate(map(self.phrases, labels)):
            if phrases_said.isdisjoint(phrases):
                continue
            for phrase in phrases_said.intersection(phrases):
                for start, end, is_whole in spans[phrase]:
                    match = phrases[phrase] if is_whole else Match.SHARED_WORD
                    out[start:end, match, column] = 1
                    if match == Match.STEM and words[start:end] == split_words(labels[column]):
                        out[start:end, Match.SPELLING, column] = 1

    def is_mentioned(self, label: str, words: Words) -> bool:
        """By its own name, a synonym, or a wider or narrower one."""
        phrases, spans = self.phrases(label), self.spans(words)
        return any(phrases[said] != Match.SHARED_WORD for said in spans.keys() & phrases.keys())

    def covers(self, answer: str, label: str) -> bool:
        """Whether an answer speaks of the label: "tv" of a television, "on plate" of a plate."""
        words = split_words(answer)
        phrases, spans = self.phrases(label), self.spans(words)
        # A lone "no" is an answer, where the "no" of "no parking" negates.
        return _NEGATIONS.isdisjoint(words[:-1]) and any(
            phrases[said] != Match.SHARED_WORD and any(is_whole for *_, is_whole in spans[said])
            for said in spans.keys() & phrases.keys()
        )

    def _spans_of(self, words: Words) -> dict[Words, list[tuple[int, int, bool]]]:
        """Where each phrase stands, and whether it is whole: "dog" in "hot dog" is not."""
        stemmed = tuple(map(stem, words))
        pieces = [
            (stemmed[start:end], start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1)
        ]
        parts = {
            (start, end)
            for phrase, first, last in pieces
            if phrase in self._compounds
            for start, end in combinations(range(first, last + 1), 2)
            if end - start < last - first
        }
        spans: dict[Words, list[tuple[int, int, bool]]] = {}
        for phrase, start, end in pieces:
            spans.setdefault(phrase, []).append((start, end, (start, end) not in parts))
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
