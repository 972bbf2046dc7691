"""The credit that an answer gets."""

import re
from collections.abc import Sequence

from scene_graph.opinion import DIGITS

_ARTICLES = ("a", "an", "the")
_AGREEING = 3  # people, who make an answer wholly right
# A mark between digits stays or goes with its number, and an apostrophe with its word.
_DROPPED, _SPACED = re.compile(r"(?<=\d),(?=\d)|'|\.(?!\d)"), re.compile(r"[^\w\s.:]")


def credit(prediction: str, answer: str | None, answers: Sequence[str] = ()) -> float:
    """An exact match, as in GQA; or against several people's answers, as in VQA.

    There it is a third for each person who gave it, up to 1, averaged over leaving one person out.
    """
    if not prediction:
        return 0.0
    if len(answers) <= _AGREEING:
        return float(prediction == answer or _normal(prediction) in map(_normal, answers))
    agreeing = list(map(_normal, answers)).count(_normal(prediction))
    without_one, without_other = (min(max(n, 0) / _AGREEING, 1) for n in (agreeing - 1, agreeing))
    return (agreeing * without_one + (len(answers) - agreeing) * without_other) / len(answers)


def _normal(text: str) -> str:
    words = _SPACED.sub(" ", _DROPPED.sub("", text.lower())).split()
    return " ".join("0" if w == "none" else DIGITS.get(w, w) for w in words if w not in _ARTICLES)
