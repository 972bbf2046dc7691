"""A scene in words, and what is usual across scenes, which makes wrong options plausible."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from reasoning.graph import Graph
from reasoning.walk.plan import Filter
from reasoning.walk.readout import Kind
from scene_graph.scene import attributes_and_relations, relative_boxes, setting_nodes
from vqa.text.ontology import Ontology
from vqa.text.words import stems

ANYWHERE = None  # a step of a walk that is not prescribed
_BACKDROPS = frozenset(
    "room wall walls floor ceiling ground sky grass water snow sand dirt".split()
)


class Stop(NamedTuple):
    """An object on a known walk."""

    node: int | None  # None if no one object fits
    mismatches: tuple[int, ...] = ()  # the objects that the question's noun does not fit
    filter: Filter = Filter.NONE


Walk = tuple[Stop | str | None, ...]  # after the hub: objects, and values by label


class Generated(NamedTuple):
    question: str
    answer: str | None  # None where the scene holds no answer
    kind: Kind | None = None
    walks: tuple[Walk, ...] = ()
    subject: str | None = None  # the name of the thing that the question takes for granted


class Link(NamedTuple):
    relation: str
    other: Thing
    outgoing: bool  # whether the thing that holds the link is the subject


@dataclass(eq=False)
class Thing:
    node: int
    name: str
    box: list[float]  # as fractions of the photo
    attributes: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)

    def __post_init__(self) -> None:
        x0, y0, x1, y1 = self.box
        self.x, self.y, self.area = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) * (y1 - y0)


def list_things(scene: Graph) -> list[Thing]:
    boxes = relative_boxes(scene).tolist()
    things = [Thing(node, scene.name(node), box) for node, box in enumerate(boxes)]
    attributes, relations = attributes_and_relations(scene)
    for node, attribute in attributes:
        things[node].attributes.append(attribute)
    for subject, relation, target in relations:
        if subject != target:
            things[subject].links.append(Link(relation, things[target], True))
            things[target].links.append(Link(relation, things[subject], False))
    whole = setting_nodes(scene)
    return [thing for node, thing in enumerate(things) if node not in whole]


class Usage:
    """Every occurrence is listed, so a uniform draw follows the frequencies of true answers."""

    def __init__(self, worlds: Iterable[list[Thing]], ontology: Ontology) -> None:
        self.scenes_with: dict[str, list[list[Thing]]] = defaultdict(list)
        self.attributes: dict[tuple[str, str], list[str]] = defaultdict(list)  # by name and kind
        self.partners: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
        self.members: dict[str, list[str]] = defaultdict(list)
        self.salience: dict[str, float] = {}
        counts: Counter[str] = Counter()
        for things in worlds:
            for thing in things:
                counts[thing.name] += 1
                self.scenes_with[thing.name].append(things)
                for category in ontology.categories.get(thing.name, ()):
                    self.members[category].append(thing.name)
                for attribute in thing.attributes:
                    for kind in ontology.kinds(attribute):
                        self.attributes[thing.name, kind].append(attribute)
                        self.attributes["", kind].append(attribute)
                for relation, other, outgoing in thing.links:
                    self.partners[thing.name, relation, outgoing].append(other.name)
        minor = set(ontology.minor)
        for name, count in counts.items():
            weight = 0.04 if ontology.is_a(name, "body part") else 0.25 if name in minor else 1
            self.salience[name] = weight * (count + 30) ** -0.2
        self.covers = cache(lambda name: _covering(name, ontology))


def _covering(name: str, ontology: Ontology) -> frozenset[tuple[str, ...]]:
    """Words that a reader could take to cover a name: itself, its categories, its head noun."""
    tables = (ontology.categories, ontology.resembles, ontology.synonyms)
    texts = [name, *(text for table in tables for text in table.get(name, ()))]
    return frozenset([*map(stems, texts), stems(name)[-1:]])


def is_backdrop(thing: Thing, ontology: Ontology) -> bool:
    """Whether it is what objects are seen against, so that nobody would call it one."""
    return thing.name in _BACKDROPS or ontology.is_place(thing.name)


def yes_no(is_true: object) -> str:
    return "yes" if is_true else "no"


def owner_links(thing: Thing) -> list[Link]:
    """The links to whatever the thing is a part of, or is worn by."""
    return [
        link
        for link in thing.links
        if link[::2] in (("of", True), ("wearing", False), ("with", False))
    ]
