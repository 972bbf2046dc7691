"""Referring to the things of one scene, so that a listener finds the same one."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from reasoning.walk.plan import Filter
from scene_graph.scene import SIDEWAYS
from vqa.agent.facts import MIDDLE_WIDTH
from vqa.data.generator import english
from vqa.data.generator.world import Link, Stop, Thing, Usage, Walk, is_backdrop, owner_links
from vqa.text.ontology import GENDERS, Ontology
from vqa.text.words import stems

Item = TypeVar("Item")
PICTURE = "[image|picture|photo|photograph|scene]"
ASKED_CATEGORIES = frozenset(
    "animal,person,vehicle,furniture,device,appliance,food,fruit,vegetable,clothing,baked good,"
    "dessert,meat,drink,fast food,cooking utensil,toy,bag,sign,building,container,watercraft,"
    "aircraft,instrument,room,plant,tree,footwear,accessory,utensil,sauce,bird".split(",")
)


class NoQuestionError(Exception):
    """This draw does not give a fair question; try another."""


class Reference(NamedTuple):
    text: str  # a template, such as "the [big|large] dog"
    walk: Walk  # ends on the thing
    is_: str  # "is" or "are"

    @property
    def does(self) -> str:
        return "does" if self.is_ == "is" else "do"


class Description(NamedTuple):
    text: str
    fits: Callable[[Thing], bool]
    filter: Filter


def need(condition: object) -> None:
    if not condition:
        raise NoQuestionError


class Speaker:
    def __init__(
        self, things: list[Thing], usage: Usage, ontology: Ontology, rng: random.Random
    ) -> None:
        self.things, self.usage, self.ontology, self.rng = things, usage, ontology, rng
        self.needs_two_clues = False  # for the next thing referred to

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, items: Sequence[Item]) -> Item:
        need(items)
        return self.rng.choice(items)

    def balance(self, answer: str, usual: Sequence[str]) -> None:
        """Mostly drop a question whose answer is the usual one, as its wording gives it away."""
        share = self.rng.choices(usual or [answer], k=30).count(answer) / 30
        need(self.chance(1 / (1 + 6 * share)))

    def shuffled(self, first: Item, second: Item) -> tuple[Item, Item]:
        return (first, second) if self.chance(0.5) else (second, first)

    def thing(self, fits: Callable[[Thing], object] = bool) -> Thing:
        """A thing worth asking about."""
        things = [thing for thing in self.things if fits(thing)]
        need(things)
        return self.rng.choices(things, [self._salience(thing) for thing in things])[0]

    def link(self, thing: Thing, sideways: float) -> Link:
        """One of its relations. Left and right are most of a graph, so they get a set share."""
        is_sideways = self.chance(sideways)
        links = [link for link in thing.links if (link.relation in SIDEWAYS) == is_sideways]
        links = [link for link in links if link.outgoing or not is_sideways]
        need(links)
        weights = [self._salience(link.other) / (1 + 4 * (link.relation == "of")) for link in links]
        return self.rng.choices(links, weights)[0]

    def named(self, noun: str) -> list[Thing]:
        """Everything that the noun could be taken to mean."""
        phrase, covers = stems(noun), self.usage.covers
        return [thing for thing in self.things if phrase in covers(thing.name)]

    def objects(self) -> list[Thing]:
        """What a person would call an object."""
        return [thing for thing in self.things if not is_backdrop(thing, self.ontology)]

    def kind(self, attribute: str) -> str:
        return self.ontology.kinds(attribute)[0]

    def of_kind(self, thing: Thing, kind: str) -> list[str]:
        return [
            attribute for attribute in thing.attributes if kind in self.ontology.kinds(attribute)
        ]

    def category(self, thing: Thing) -> str:
        known = self.ontology.categories.get(thing.name, ())
        return self.pick([category for category in known if category in ASKED_CATEGORIES])

    def number(self, name: str) -> str | None:
        return self.ontology.number.get(name)

    def a(self, name: str, before: str = "") -> str:
        return english.indefinite(f"{before} {english.literal(name)}".strip(), self.number(name))

    def other_attribute(self, thing: Thing, attribute: str) -> str:
        """A plausible attribute of the same kind that the thing lacks."""
        kind = self.pick(self.ontology.kinds(attribute))
        need(kind)
        close = {*thing.attributes}
        close |= {
            other for own in thing.attributes for other in self.ontology.resembles.get(own, ())
        }
        for name in (thing.name, thing.name, thing.name, "", "", ""):
            other = self.rng.choice(self.usage.attributes.get((name, kind)) or [attribute])
            if other not in close and close.isdisjoint(self.ontology.resembles.get(other, ())):
                return other
        raise NoQuestionError

    def absent_name(self, candidates: Sequence[str] = ()) -> str:
        """One of the candidates, or else a name from a similar scene, that is not in this one."""
        for _ in range(8):
            if candidates:
                name = self.pick(candidates)
            else:
                similar = self.pick(self.usage.scenes_with.get(self.pick(self.things).name, []))
                name = self.rng.choices(similar, [self._salience(t) for t in similar])[0].name
            broader = self.ontology.resembles.get(name, ())
            if not any(self.named(noun) for noun in (name, *broader)):
                return name
        raise NoQuestionError

    def refer(
        self, thing: Thing, hops: int = 1, hide: str = "", avoid: Thing | None = None
    ) -> Reference:
        """A phrase that fits only this thing, without attributes or positions of the kind `hide`."""
        for _ in range(4):
            try:
                reference = self._refer(thing, hops, hide, avoid, self.needs_two_clues)
            except NoQuestionError:
                continue
            self.needs_two_clues = False
            return reference
        raise NoQuestionError

    def stop(self, thing: Thing | None, noun: str = "", filter_: Filter = Filter.NONE) -> Stop:
        """A walk's stop on the thing, which the question calls by this noun, if by any."""
        return self.stop_among(thing, self.named(noun) if noun else self.things, filter_)

    def stop_among(
        self, thing: Thing | None, fitting: Sequence[Thing], filter_: Filter = Filter.NONE
    ) -> Stop:
        mismatches = tuple(t.node for t in self.things if t not in fitting and t is not thing)
        return Stop(thing.node if thing else None, mismatches, filter_)

    def describe(self, thing: Thing, noun: str, hide: str = "") -> Description:
        """The noun with one true attribute or position."""
        is_ = self.is_(thing.name)
        if self.chance(0.25):
            need(hide != "position")
            place, fits = self._position(thing)
            return Description(f"{noun} [||that {is_}] {place}", fits, Filter.HAS)
        attribute = self.pick(
            [a for a in thing.attributes if not hide or a not in self.of_kind(thing, hide)]
        )
        if self.chance(0.15):
            other = self.other_attribute(thing, attribute)
            text = f"{noun} that {is_} not {self.predicate(other)}"
            return Description(text, lambda rival: other not in rival.attributes, Filter.LACKS)
        before = f"{english.adjective(attribute)} {noun}"
        looks = "" if self.kind(attribute) == "material" else "|looks" if is_ == "is" else "|look"
        after = f"{noun} [that|that|which] [{is_}|{is_}{looks}] {self.predicate(attribute)}"
        text = before if self.chance(0.75) else after
        return Description(text, lambda rival: attribute in rival.attributes, Filter.HAS)

    def predicate(self, attribute: str) -> str:
        if self.kind(attribute) == "material" and self.chance(0.7):
            return f"made of {english.literal(attribute)}"
        return english.adjective(attribute)

    def clause(self, link: Link, other: Reference, is_: str) -> str:
        """What follows a noun: "that is on the table", or "the man is holding"."""
        relation, verb = english.preposition(link.relation), english.bare_verb(link.relation)
        if verb and self.chance(0.25):
            subject_is = is_ if link.outgoing else other.is_
            verb = english.third_person(verb) if subject_is == "is" else verb
            return f"that {verb} {other.text}" if link.outgoing else f"[that|] {other.text} {verb}"
        if link.outgoing:
            return f"[|||that {is_}|that {is_}|which {is_}] {relation} {other.text}"
        return f"[that|] {other.text} {other.is_} {relation}"

    def _refer(
        self, thing: Thing, hops: int, hide: str, avoid: Thing | None, two_clues: bool = False
    ) -> Reference:
        noun, text, is_ = thing.name, english.literal(thing.name), self.is_(thing.name)
        if is_ == "is" and self.chance(0.13):
            noun = self.category(thing)
            text = english.category_noun(noun)
        rivals = [rival for rival in self.named(noun) if rival is not thing]
        need(rivals or not two_clues)
        gender = GENDERS.get(thing.name)
        if gender and is_ == "is" and avoid is None and self.chance(0.06):
            need(sum(GENDERS.get(other.name) == gender for other in self.things) == 1)
            pronoun = "he" if gender == "male" else "she"
            others = tuple(
                t.node
                for t in self.things
                if t is not thing and (t.name in GENDERS or t not in self.named("person"))
            )
            return Reference(pronoun, (Stop(thing.node, others),), "is")

        walk: Walk = (self.stop(thing, noun),)
        if hops > 0 and (owning := owner_links(thing)) and self.chance(0.35):
            link = self.pick(owning)
            need(
                link.other is not avoid
                and {r.name for r in rivals if link in r.links} <= {thing.name}
            )
            owner = self._refer(link.other, 0, "", thing)
            need(
                owner.is_ == "is"
                and not re.search(r"\b(that|which|on|in|at)\b.", owner.text.partition("] ")[2])
            )
            whose = {"he": "his", "she": "her"}.get(owner.text, f"{owner.text}'s")
            return Reference(f"{whose} {text}", owner.walk + walk, is_)
        relates = hops > 0 and self.chance(0.5 if rivals else 0.22)
        if describes := self.chance(0.18 if relates else 0.8 if rivals else 0.25):
            text, fits, filter_ = self.describe(thing, text, hide)
            walk = (self.stop(thing, noun, filter_),)
            rivals = [rival for rival in rivals if fits(rival)]
        if relates:
            link = self.link(thing, 0.45)
            need(link.other is not avoid)
            if link.other.name == thing.name:
                need(len(self.named(thing.name)) == 2)
                other = Reference(
                    f"the other {english.literal(thing.name)}",
                    (self.stop(link.other, thing.name),),
                    is_,
                )
            else:
                other = self._refer(link.other, hops - 1, "", thing)
            text = f"{text} {self.clause(link, other, is_)}"
            walk = other.walk + walk
            rivals = [rival for rival in rivals if link in rival.links]
        if two_clues:
            need(rivals and (relates or describes))
            text, rivals = self._add_clue(thing, text, rivals, hide, avoid, may_relate=relates)
        need(not rivals)
        article = (
            "the"
            if relates
            else f"[the|the|the|the|the|the|{'this|that' if is_ == 'is' else 'these'}]"
        )
        return Reference(f"{article} {text}", walk, is_)

    def _add_clue(
        self, thing: Thing, text: str, rivals: list[Thing], hide: str, avoid: Thing | None, may_relate: bool
    ) -> tuple[str, list[Thing]]:  # fmt: skip
        """Narrow a phrase down further. A walk is a line, so this clue is left to the context."""
        if may_relate and self.chance(0.4):
            link = self.link(thing, 0.4)
            need(link.outgoing and link.other is not avoid and link.other.name not in text)
            other = self._refer(link.other, 0, "", thing)
            text = f"{text} and {english.preposition(link.relation)} {other.text}"
            return text, [rival for rival in rivals if link in rival.links]
        hidden = self.of_kind(thing, hide) if hide else []
        attribute = self.pick([a for a in thing.attributes if a not in hidden and a not in text])
        rivals = [rival for rival in rivals if attribute in rival.attributes]
        return f"{english.adjective(attribute)} {text}", rivals

    def _position(self, thing: Thing) -> tuple[str, Callable[[Thing], bool]]:
        of = f"[||of the {PICTURE}]"
        if abs(thing.x - 0.5) < MIDDLE_WIDTH / 4 and self.chance(0.6):
            return (
                f"in the [middle|center] {of}",
                lambda rival: abs(rival.x - 0.5) < MIDDLE_WIDTH / 2,
            )
        if self.chance(0.75):
            need(abs(thing.x - 0.5) > 0.12)
            side = "left" if thing.x < 0.5 else "right"
            return (
                f"on the {side} [|side|part] {of}",
                lambda rival: (rival.x < 0.5) == (thing.x < 0.5),
            )
        need(abs(thing.y - 0.5) > 0.15)
        level = "top" if thing.y < 0.5 else "bottom"
        text = f"[in|at] the {level} [part|part of the {PICTURE}|of the {PICTURE}]"
        return text, lambda rival: (rival.y < 0.5) == (thing.y < 0.5)

    def is_(self, name: str) -> str:
        return "are" if self.number(name) == "plural" else "is"

    def _salience(self, thing: Thing) -> float:
        return self.usage.salience.get(thing.name, 0.3) * (thing.area + 1e-3) ** 0.2
