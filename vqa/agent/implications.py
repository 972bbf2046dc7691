"""What an object's name says beyond itself: its gender, and the setting that it suggests."""

from functools import lru_cache

import numpy as np

from reasoning.graph import Vocabulary
from vqa.text.ontology import GENDERS, Ontology

SUGGESTS = "suggests"
_FIXED = [("gender", "male"), ("gender", "female"), (SUGGESTS, "indoors"), (SUGGESTS, "outdoors")]
_LOCATION = slice(2, 4)
_TELLING = 0.1  # a fact less likely than this is left out
_PLACES = 24  # but each of the likeliest places keeps its best edge, so that it can be reached


class Implications:
    def __init__(self, ontology: Ontology) -> None:
        self._names = Vocabulary(["", *GENDERS, *ontology.indoors, *ontology.places])
        places = Vocabulary(place for likely in ontology.places.values() for place in likely)
        self.facts = _FIXED + [(SUGGESTS, place) for place in places]  # edge label and value
        self._chances = np.zeros((len(self._names), len(self.facts)), dtype=np.float32)
        for name, row in zip(self._names, self._chances, strict=True):
            if name in GENDERS:
                row[_FIXED.index(("gender", GENDERS[name]))] = 1
            # Only a clear lean counts, or a crowd of neutral objects would outvote a stove.
            lean = 2 * ontology.indoors.get(name, 0.5) - 1
            row[_FIXED.index((SUGGESTS, "indoors" if lean > 0 else "outdoors"))] = lean**4
            for place, chance in ontology.places.get(name, {}).items():
                row[len(_FIXED) + places.ids[place]] = chance

    def of(
        self, texts: list[str], names: np.ndarray, shares: np.ndarray, is_located: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Objects, their facts by number, and chances. `names` is [objects, k] into `texts`.

        `is_located` says that the graph itself states whether it is indoors.
        """
        rows = np.array([self._names.ids.get(text, 0) for text in texts], dtype=np.int64)
        chances = np.einsum("ok,okf->of", shares, self._chances[rows[names]])
        keep = chances > _TELLING
        keep[:, _LOCATION] &= not is_located
        if len(chances):
            best = chances[:, len(_FIXED) :].max(axis=0)
            likeliest = np.argsort(-best, kind="stable")[:_PLACES]
            places = len(_FIXED) + likeliest[best[likeliest] > 0]
            keep[chances[:, places].argmax(axis=0), places] = True
        objects, facts = keep.nonzero()
        return objects, facts, chances[keep]


implications = lru_cache(maxsize=4)(Implications)
