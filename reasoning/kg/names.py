"""From what a user typed to an id."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.cells import as_text

_SUGGESTIONS, _NEAR = 5, 60  # the latter out of 100
_LONGEST = 300  # characters that are compared


class Names:
    """Entities, or relations."""

    def __init__(self, kind: str, ids: Vocabulary, labels: Mapping[str, str]) -> None:
        self._kind, self.ids, self._labels = kind, ids, labels

    def label(self, number: int) -> str:
        """The readable name if there is one, or else the id."""
        return self._labels.get(self.ids[number], self.ids[number])

    def spelling(self, number: int) -> str:
        """What a user can type for it: its readable name if that is enough, or else its id."""
        return (
            self.label(number)
            if self.find_all(self.label(number)) == [number]
            else self.ids[number]
        )

    def find(self, text: str) -> int:
        """By id; failing that by id or label in any letter case, if only one fits."""
        if len(found := self.find_all(text)) > 1:
            raise InputError(f"{text!r} could be {self._listed(found)}; give the id")
        return found[0]

    def find_all(self, text: str) -> list[int]:
        if (text := as_text(text)) in self.ids.ids:
            return [self.ids.ids[text]]
        found = self._by_spelling.get(_plain(text), [])
        found = [number for number in found if self.label(number) == text] or found
        found = found or self._by_ending.get(_plain(text), [])
        if not found:
            near = self._near(text)
            advice = f"; did you mean {self._listed(near)}?" if near else ""
            raise InputError(f"the model knows no {self._kind} {text!r}{advice}")
        return found

    @cached_property
    def _by_spelling(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, name in enumerate(self.ids):
            for spelling in {_plain(name), _plain(self._labels.get(name, name))}:
                numbers[spelling].append(number)
        return numbers

    @cached_property
    def _by_ending(self) -> dict[str, list[int]]:
        """IRIs, by what follows their prefix."""
        numbers = defaultdict(list)
        for number, name in enumerate(self.ids):
            if "://" in name:
                numbers[_plain(name.rpartition("#" if "#" in name else "/")[2])].append(number)
        return numbers

    def _near(self, text: str) -> list[int]:
        from rapidfuzz import fuzz, process

        typed, spellings = _plain(text)[:_LONGEST], list(self._by_spelling)
        # A slip of the keys first; failing that, a part of a long name.
        matches = process.extract(
            typed, spellings, scorer=fuzz.ratio, limit=_SUGGESTIONS, score_cutoff=_NEAR
        )
        near = [match[0] for match in matches] or sorted(
            (s for s in spellings if typed in s), key=len
        )
        return list(dict.fromkeys(n for s in near[:_SUGGESTIONS] for n in self._by_spelling[s]))

    def _listed(self, numbers: list[int]) -> str:
        shown = [
            repr(self.label(n)) + f" ({self.ids[n]})" * (self.label(n) != self.ids[n])
            for n in numbers[:_SUGGESTIONS]
        ]
        return " or ".join(shown + ["others"] * (len(numbers) > _SUGGESTIONS))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
