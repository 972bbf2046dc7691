"""One question with all the evidence that its answer may rest on."""

from collections.abc import Sequence
from typing import NamedTuple

from scene_graph.opinion import Opinion
from scene_graph.text import Text
from vqa.agent.facts import Facts
from vqa.text.premises import Noun
from vqa.text.words import Words


class Premise(NamedTuple):
    """A thing that the question takes for granted, and the chances that it is there."""

    noun: Noun
    detected: float  # by the graph
    affirmed: float | None = None  # by the VLM, which is asked only where the graph is unsure


class Case(NamedTuple):
    facts: Facts
    words: Words
    premises: Sequence[Premise] = ()
    is_photo: bool = False  # otherwise a graph was given, and is taken at its word
    opinion: Opinion | None = None  # the VLM's
    texts: Sequence[Text] = ()  # the graph's last objects, if the photo was read
    corrected: frozenset[str] | None = None  # the labels that a user's corrections touch, if any
