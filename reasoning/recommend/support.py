"""What speaks for a suggestion: past baskets, and facts shared with the chosen items."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array

from reasoning.kg.wording import Wording
from reasoning.recommend.shelf import LINK, Shelf

_MOST_ITEMS, _MOST_FACTS = 3, 2
_REMEMBERED = 20_000  # items, and facts in words


class Support(TypedDict):
    item: str  # a chosen one
    label: str
    baskets: int  # past ones that held both
    facts: list[str]  # that both have, rarest first


class Supporter:
    def __init__(self, shelf: Shelf, wording: Wording) -> None:
        self._wording, self._traits = wording, shelf.traits
        self._order = shelf.traits.sizes.argsort(kind="stable")
        self._rarity = (1 / shelf.traits.sizes[self._order]).tolist()
        self._baskets_of = _rows_as_sets(shelf.baskets.T.tocsr())
        self._traits_of = _rows_as_sets(shelf.traits.holders[:, self._order])
        self._worded = lru_cache(_REMEMBERED)(self._in_words)

    def __call__(self, chosen: Sequence[int], offered: Sequence[int]) -> list[list[Support]]:
        """For each offered item, the chosen ones that it has most to do with."""
        names, results = self._wording.entities, []
        own = [(item, self._baskets_of(item), self._traits_of(item)) for item in chosen]
        for candidate in offered:
            baskets, traits, ties = self._baskets_of(candidate), self._traits_of(candidate), []
            for item, its_baskets, its_traits in own:
                together, shared = len(baskets & its_baskets), traits & its_traits
                if together or shared:
                    rarest = self._rarity[min(shared)] if shared else 0
                    ties.append(
                        (together / (1 + len(its_baskets)) + rarest, item, together, shared)
                    )
            ties.sort(key=lambda tie: -tie[0])
            results.append(
                [
                    Support(
                        item=names.ids[item], label=names.label(item), baskets=together,
                        facts=list(map(self._worded, sorted(shared)[:_MOST_FACTS])),
                    )
                    for _, item, together, shared in ties[:_MOST_ITEMS]
                ]
            )  # fmt: skip
        return results

    def _in_words(self, place: int) -> str:
        (_, relations, values, links), trait = self._traits, self._order[place]
        if values[trait] == LINK:
            return self._wording.path(links[trait - len(values), None])
        return f"both {self._wording.step(relations[trait], values[trait])}"


def _rows_as_sets(matrix: csr_array) -> Callable[[int], frozenset[int]]:
    starts, columns = matrix.indptr, np.asarray(matrix.indices)
    return lru_cache(_REMEMBERED)(
        lambda row: frozenset(columns[starts[row] : starts[row + 1]].tolist())
    )
