"""The things that a question takes for granted: "the bus", in "what colour is the bus?"."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from vqa.text.ontology import Ontology
from vqa.text.words import Words, stem, stems

_DETERMINERS = frozenset("the this that these those his her their".split())
_MOST_MODIFIERS, _LONGEST_NAME, _MOST_PREMISES = 2, 3, 3
# These ask whether or how many there are, so "no" and "0" already deny a thing.
_OPENINGS = ("is there", "are there", "do you see", "can you see", "how many", "count the")
_ASKS_OF_A_THING = re.compile(
    r"(what colou?r|where) (is|are|s) (the|this|that|his|her) (?P<noun>.*)"
)
_IRREGULAR_PLURALS = frozenset("men women people children feet teeth mice geese".split())
# Nouns that name no thing of their own in a photo.
_NOT_THINGS = frozenset(
    stems(
        "image picture photo photograph scene frame camera side left right top bottom middle "
        "front back corner edge end part piece item thing object name type kind color shape size "
        "material pattern design number word letter text writing background foreground weather air "
        "time day game sport event place area view light sun shadow reflection surface line one "
        "first last other same center main most photographer"
    )
)
_FUNCTION_WORDS = frozenset(
    "is are was were of in on at to with by for and or that who which s made".split()
)


class Noun(NamedTuple):
    text: str  # as the question has it
    is_plural: bool
    kind: str  # what must be there: a person for "the girl", whose age and sex we may misjudge

    @property
    def denial(self) -> str:
        return f"there {'are' if self.is_plural else 'is'} no {self.text}"


class PremiseFinder:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._names = {stems(name): name for name in sorted(ontology.names, key=len, reverse=True)}
        self._spellings = frozenset(ontology.names)
        self._attributes = {stem(text) for text in ontology.attribute_kinds}

    def nouns(self, words: Words) -> list[Noun]:
        if " ".join(words).startswith(_OPENINGS):
            return []
        return list(dict.fromkeys(self._find(words, self._unlisted(words))))[:_MOST_PREMISES]

    def is_listed(self, text: str) -> bool:
        return stems(text) in self._names

    def _unlisted(self, words: Words) -> set[str]:
        """Any other noun may be abstract, so it counts only if asked for its place or colour."""
        if not (match := _ASKS_OF_A_THING.fullmatch(" ".join(words))):
            return set()
        noun = list(dropwhile(lambda word: stem(word) in self._attributes, match["noun"].split()))
        return {" ".join(noun)} if noun and _FUNCTION_WORDS.isdisjoint(noun) else set()

    def _find(self, words: Words, new: set[str]) -> Iterator[Noun]:
        for place, word in enumerate(words):
            # "Is this pizza?" and "the animal that flies" take nothing for granted.
            is_pronoun = word in ("this", "that", "these", "those") and (
                place < 2 or stems(words[place - 1]) in self._names
            )
            if word not in _DETERMINERS or is_pronoun or "or" in words[max(place - 1, 0) : place]:
                continue
            for start in range(place + 1, min(place + 2 + _MOST_MODIFIERS, len(words))):
                end = self._end_of_name(words, start, new)
                is_modifier = stem(words[start]) in self._attributes and end <= start + 1
                if is_modifier and self._end_of_name(words, start + 1, new) > start + 1:
                    continue
                if end > start and self._stands_alone(words[start:end], words[end:], new):
                    yield self._noun(" ".join(words[start:end]))
                if end > start or not is_modifier:
                    break

    def _end_of_name(self, words: Words, start: int, new: set[str]) -> int:
        for end in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            text = " ".join(words[start:end])
            is_verb = text.endswith(("ing", "ed")) and text not in self._spellings
            if (stems(text) in self._names or text in new) and not is_verb:
                return end
        return start

    def _stands_alone(self, name: Words, rest: Words, new: set[str]) -> bool:
        """Not so "dog" in "the dog bowl", or in "the dog or the cat"."""
        is_compound = len(name) > 1 and self.is_listed(" ".join(name))
        if (stem(name[-1]) in _NOT_THINGS and not is_compound) or rest[:1] == ("or",):
            return False
        if self._ontology.is_place(self._names.get(stems(" ".join(name)), "")):
            return False
        if not rest or rest[0] in _FUNCTION_WORDS or stem(rest[0]) in self._attributes:
            return True
        return self._end_of_name(rest, 0, new) == 0

    def _noun(self, text: str) -> Noun:
        name = text if text in self._spellings else self._names.get(stems(text), text)
        is_plural = (
            text in _IRREGULAR_PLURALS
            or self._ontology.number.get(text) == "plural"
            or (text.endswith("s") and text not in self._spellings)
        )

        return Noun(text, is_plural, "person" if self._ontology.is_person(name) else text)


def whether_there_is(noun: str, is_plural: bool = False) -> str:
    if is_plural:
        return f"are there any {noun}?"
    return f"is there {'an' if noun[0] in 'aeiou' else 'a'} {noun}?"
