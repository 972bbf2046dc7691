"""What is known of labels apart from any one scene: categories, synonyms and attribute kinds."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from reasoning.errors import InputError
from reasoning.graph import Graph
from scene_graph.scene import (
    INDOOR_PLACE,
    LOCATION,
    LOCATIONS,
    OUTDOOR_PLACE,
    WEATHER,
    count_objects,
)
from vqa.text.words import Words, stems

_MALE = "man men boy boys guy gentleman father son groom policeman businessman fisherman"
_FEMALE = "woman women girl girls lady ladies mother daughter bride waitress"
GENDERS = dict.fromkeys(_MALE.split(), "male") | dict.fromkeys(_FEMALE.split(), "female")
_KIND_NAMES = {"pose": "activity", "sportActivity": "activity", "P": "activity"}
_SYNONYMS = {
    "on top of": ["atop"],
    "in front of": ["before"],
    "inside": ["within"],
    "large": ["big"],
}
_PLACE_TYPES = frozenset({"place", "room", "road", "building"})
_PLACES_A_NAME = 12
_VAGUE = frozenset({"thing", "object", "name", "part", "label", "material", "flavor", "sport"})


@dataclass(frozen=True, eq=False)
class Ontology:
    """Plain data, stored in the checkpoint. A label that it lacks still works, with less help."""

    names: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)  # dog: animal
    resembles: dict[str, list[str]] = field(default_factory=dict)  # lady: woman
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    # Attributes of one kind exclude each other. A kind that has no name is a number.
    attribute_kinds: dict[str, list[str]] = field(default_factory=dict)
    number: dict[str, str] = field(default_factory=dict)  # "plural" or "mass"; else singular
    minor: list[str] = field(default_factory=list)  # names seldom asked about, such as "leg"
    indoors: dict[str, float] = field(default_factory=dict)  # chance, given an object's name
    places: dict[str, dict[str, float]] = field(default_factory=dict)  # likewise
    counts: dict[str, int] = field(default_factory=dict)  # of names and attributes in training

    def kinds(self, attribute: str) -> list[str]:
        """Its main kind first; [""] if it has none."""
        return self.attribute_kinds.get(attribute, [""])

    def is_a(self, name: str, category: str) -> bool:
        return category in self.categories.get(name, ())

    def is_person(self, name: str) -> bool:
        return name in ("person", "people") or name in GENDERS or self.is_a(name, "person")

    def is_place(self, name: str) -> bool:
        return self.is_a(name, "place") or self.is_a(name, "room")

    def settings(self) -> dict[str, dict[str, int]]:
        """What a whole scene can be, by kind, with how often training had each."""
        places = {name: self.indoors.get(name, 0) for name in self.names if self.is_place(name)}
        kinds = {
            LOCATION: list(LOCATIONS),
            INDOOR_PLACE: [name for name, indoors in places.items() if indoors >= 0.5],
            OUTDOOR_PLACE: [name for name, indoors in places.items() if indoors < 0.5],
            WEATHER: [text for text in self.attribute_kinds if WEATHER in self.kinds(text)],
        }
        return {kind: {v: self.counts.get(v, 0) for v in values} for kind, values in kinds.items()}


def read_gqa_ontology(folder: Path) -> Ontology:
    """From GQA's objects.txt, attributes.txt, relations.txt and gqa_all_class.json."""

    def rows(file: str, separator: str) -> list[list[str]]:
        lines = (folder / file).read_text(encoding="utf-8-sig").splitlines()
        return [line.strip().split(separator) for line in lines if separator in line]

    try:
        objects, relations = rows("objects.txt", ","), rows("relations.txt", ",")
        attributes = rows("attributes.txt", ";")
        classes = json.loads((folder / "gqa_all_class.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: not a GQA ontology ({error})") from error

    by_stem = defaultdict(set)
    for category, members in classes.items():
        for member in members:
            by_stem[_noun(member)].add(category)
    categories, resembles, synonyms = {}, {}, {}
    for name, _, *flags in objects:
        found = by_stem[_noun(name)] | {
            flag for flag in flags[:1] if flag in classes or " " in flag
        }
        if _PLACE_TYPES.isdisjoint(flags[:1]):
            found -= {"place"}  # the class file counts the ground and the grass as places
        categories[name] = sorted(found - _VAGUE - {name})
        resembles[name], synonyms[name] = _tagged(flags, "K:"), _tagged(flags, "E:")
    for name, _, *flags in attributes:
        resembles[name] = resembles.get(name, []) + _tagged(flags, "C:")
        synonyms[name] = synonyms.get(name, []) + _tagged(flags, "E:")
    for name, _, *flags in relations:
        resembles[name] = _tagged(flags, "G:")

    return Ontology(
        names=sorted({row[0] for row in objects}),
        categories=_filled(categories),
        resembles=_filled(resembles),
        synonyms=_filled(synonyms) | _SYNONYMS,
        attribute_kinds={
            row[0]: [_KIND_NAMES.get(kind, kind) for kind in row[2].split(",")]
            for row in attributes
            if len(row) > 2 and ":" not in row[2] and row[2] != "N"
        },
        number={
            row[0]: "plural" if "P" in row else "mass" for row in objects if {"P", "M"} & {*row}
        },
        minor=sorted({row[0] for row in objects if {"X", "x"} & {*row}}),
        indoors={row[0]: float("i" in row) for row in objects if {"i", "o"} & {*row}},
    )


def learn_from_scenes(
    ontology: Ontology, scenes: Iterable[tuple[Graph, Iterable[str]]]
) -> Ontology:
    """Count labels, and what each name says of the setting: a stove suggests a kitchen.

    Each scene comes with the answers to its questions, which name places that its graph lacks.
    """
    sure = {name: chance for name, chance in ontology.indoors.items() if chance in (0, 1)}
    sure |= {"sky": 0.0, "ceiling": 1.0, "floor": 1.0}
    votes: dict[str, list[float]] = defaultdict(list)
    beside: dict[str, Counter[str]] = defaultdict(Counter)
    counts: Counter[str] = Counter()
    for scene, answers in scenes:
        counts.update(map(scene.name, range(scene.num_nodes)))
        names = sorted({scene.name(node) for node in range(count_objects(scene))})
        settings = [sure[name] for name in names if name in sure]
        places = sorted({name for name in (*names, *answers) if ontology.is_place(name)})
        for name in names:
            votes[name] += [sum(settings) / len(settings)] if settings else []
            beside[name].update(places)
    indoors = {
        name: round(min(max((sum(seen) + 0.5) / (len(seen) + 1), 0.01), 0.99), 2)
        for name, seen in votes.items()
        if len(seen) > 1
    }
    likely_places = {
        name: {
            place: chance
            for place, n in seen.most_common(_PLACES_A_NAME)
            if place != name and (chance := round((n - 0.5) / (seen.total() + 3), 3)) > 0.005
        }
        for name, seen in beside.items()
    }
    return replace(
        ontology, indoors=indoors | sure, places=_filled(likely_places), counts=dict(counts)
    )


def _noun(name: str) -> tuple[Words, bool]:
    """The same for a singular and its plural, but not for an office and an officer."""
    return stems(name), name.removesuffix("s").endswith(("er", "ing"))


def _tagged(flags: list[str], tag: str) -> list[str]:
    texts = (flag[len(tag) :].replace(",", ".") for flag in flags if flag.startswith(tag))
    return sorted({part for text in texts for part in text.split(".") if part})


def _filled(table: dict) -> dict:
    return {key: value for key, value in table.items() if value}
