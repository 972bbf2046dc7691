"""Saying where a thing is: a relation with its landmark, such as "on the table"."""

from functools import lru_cache
from typing import NamedTuple

from vqa.text.words import Words

_ON_OR_IN = ("on", "in", "at", "inside", "on top of", "atop")
_WITH_SOMEONE = {"wearing": "on", "holding": "held by", "carrying": "carried by"}
# Each with what it is from the landmark's side, where that can be said.
_NEARBY = {
    "under": "above", "underneath": "above", "beneath": "above", "below": "above",
    "above": "below", "over": "under", "behind": "in front of", "in front of": "behind",
    "near": "near", "next to": "next to", "beside": "beside", "close to": "close to",
    "by": "by", "against": "", "along": "", "around": "", "outside": "",
}  # fmt: skip
_SIDEWAYS = {"to the left of": "to the right of", "to the right of": "to the left of"}
_NOT_PLACING = (
    "looking", "staring", "smiling", "pointing", "talking", "working", "typing", "dressed",
    "covered", "surrounded", "pulled", "worn",
)  # fmt: skip


class Placing(NamedTuple):
    rank: int  # 0 is the most telling
    words: str  # before the landmark


@lru_cache(maxsize=10_000)
def placing(relation: str, is_subject: bool) -> Placing | None:
    """What a relation says of where its subject, or else its object, is."""

    def ending(prepositions: tuple[str, ...] | dict[str, str]) -> str:
        return next((p for p in prepositions if f" {relation}".endswith(f" {p}")), "")

    if relation.startswith(_NOT_PLACING):
        return None
    if relation in _WITH_SOMEONE and not is_subject:
        return Placing(1, _WITH_SOMEONE[relation])
    if relation == "riding" and is_subject:
        return Placing(0, "on")
    if relation in _SIDEWAYS:
        return Placing(4, relation if is_subject else _SIDEWAYS[relation])
    if near := ending(_NEARBY):
        words = relation if is_subject else _NEARBY[near]
        return Placing(2, words) if words else None
    if ending(_ON_OR_IN) and is_subject:
        return Placing(0, relation)
    return Placing(3, "under") if ending(("on", "on top of")) else None


def asks_where(words: Words) -> bool:
    return "where" in words and {"what", "which", "who"}.isdisjoint(words)


def landmark(answer: str) -> str:
    """ "Plate" of "on plate". An answer that places nothing stays whole."""
    leads = [lead for lead in (*_ON_OR_IN, *_NEARBY) if answer.startswith(f"{lead} ")]
    return answer[len(max(leads, key=len)) + 1 :].removeprefix("the ") if leads else answer
