"""What in a scene speaks against a claim: the facts that stand where the claim's own should."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reasoning.walk.environment import Move
from reasoning.walk.plan import Filter
from scene_graph.scene import LOCATIONS
from vqa.agent.facts import NAME, POSITIONS, Facts, attribute_edge
from vqa.agent.implications import SUGGESTS
from vqa.agent.steps import Step, add_step
from vqa.agent.trace import FAILS, MISFIT, Tracer
from vqa.explain.statements import PLACED, Stater
from vqa.text.ontology import Ontology
from vqa.text.words import Words

_FITS = 0.5  # a label that fits a step this well is what the step asks for
_ALIKE = 3.0  # of log-weight, within which another object could be the one meant
_SLIGHT, _DECISIVE = 0.05, 0.99  # strengths of an objection
_PLAIN = 4  # a detector is often a quarter sure of what is plainly there
_MOST_WALKS = 6
_ARTICLES = ("the", "a", "an")
_POSITION_KINDS = {value: kind for kind, value in POSITIONS}


class Objection(NamedTuple):
    strength: float  # how sure its facts are, times how unsure the claim's own is
    text: str
    walks: list[list[Step]]


class Objector:
    """Goes along the best walk for a claim, and at each step looks for a rival fact."""

    def __init__(self, tracer: Tracer, facts: Facts, ontology: Ontology, question: Words) -> None:
        self._tracer, self._facts, self._arena = tracer, facts, facts.arena
        self._ontology, self._say = ontology, Stater(facts, ontology)
        self._source, self._target, self._label, self._move = facts.arena.actions
        self._is_soft = facts.is_soft
        pairs = list(zip(question, (*question[1:], ""), strict=True))
        # "On" before an article is no attribute.
        phrases = [*(word for word, then in pairs if then not in _ARTICLES), *map(" ".join, pairs)]
        self._mentioned = {
            phrase: _POSITION_KINDS.get(phrase) or attribute_edge(phrase, ontology)
            for phrase in phrases
            if phrase in _POSITION_KINDS or ontology.kinds(phrase)[0]
        }

    def strongest(self, holds: bool) -> Objection | None:
        """On a certain graph, only a claim that does not hold has any."""
        if holds and not self._is_soft:
            return None
        walk = self._tracer.best.finishing_with(self._target != self._arena.hub)
        if places := [word for word in self._mentioned if word in LOCATIONS]:
            objections = list(self._other_location(places[0]))
        else:
            objections = [
                objection
                for time, action in enumerate(walk)
                if self._is_soft or self._tracer.scores[time, action] < FAILS
                for objection in self._at(time, action, holds)
            ]
        # A step that plainly fails outweighs later ones, which only follow from it.
        best = max(objections, key=lambda found: min(found.strength, _DECISIVE), default=None)
        if best and best.strength > _SLIGHT:
            return best
        return None if holds else Objection(0, "nothing in the scene bears it out", [])

    def _at(self, time: int, action: int, holds: bool) -> Iterator[Objection]:
        arena, tracer, move = self._arena, self._tracer, self._move[action]
        if move == Move.WAIT:
            return
        is_named = self._named(time)
        if move == Move.ENTER:
            meant = np.flatnonzero(is_named > 0)
            yield from self._misnamed(int(self._target[action]), is_named, time)
        elif move == Move.STAY:
            meant = self._meant(time)
        else:
            subjects = self._meant(time)
            is_relation = arena.is_entity[arena.actions[:2]].all(axis=0) & (
                self._move <= Move.BACKWARD
            )
            is_out = np.isin(self._source, subjects) & is_relation
            fit = tracer.fit_of_edges(time)
            is_asked = (fit >= _FITS) & is_relation
            is_about_value = not arena.is_entity[self._target[action]] or not is_asked.any()
            if is_about_value and (values := self._values(tracer.name_fit[time])):
                yield from self._other_values(subjects, values)
                return
            if self._is_soft and is_named[self._target[action]]:
                yield from self._misnamed(int(self._target[action]), is_named, time)
            if not holds:  # a second relation is no evidence against one that is there
                yield from self._other_relations(is_out, is_asked, is_named)
            meant = np.unique(self._target[is_out & is_asked & (is_named[self._target] > 0)])
        if self._is_soft:
            meant = meant[meant == self._target[action]]
        if tracer.filters[time] in (Filter.HAS, Filter.LACKS) and len(meant):
            values = self._values(tracer.value_fit[time])
            yield from self._other_values(meant, values, tracer.filters[time] == Filter.LACKS)

    def _meant(self, time: int) -> np.ndarray:
        """The objects that the walk may be on before this step. Of a detector's, the likeliest."""
        scores = self._tracer.best.reaching(time - 1)
        margin = 0 if self._is_soft else _ALIKE
        return np.flatnonzero((scores >= scores.max() - margin) & self._arena.is_entity)

    def _named(self, time: int) -> np.ndarray:
        """[nodes] the chance that each is an object with a name that the step asks for."""
        arena, (node, name) = self._arena, self._arena.naming
        fit = self._tracer.name_fit[time, name] * arena.is_entity[node]
        fits = fit >= max(_FITS * fit.max(), MISFIT)
        shares = np.bincount(node, arena.naming_share * fits, len(arena.presence))
        return shares * arena.presence * arena.is_entity

    def _values(self, fit: np.ndarray) -> dict[str, str]:
        """The values asked for, with their kinds. One that nothing has comes from the question."""
        arena = self._arena
        is_asked = arena.is_testable & (fit[arena.top_label[self._target]] >= _FITS)
        pairs = zip(arena.top_label[self._target[is_asked]], self._label[is_asked], strict=True)
        return {arena.labels[value]: arena.labels[kind] for value, kind in pairs} or {
            word: kind for word, kind in self._mentioned.items() if word not in self._facts.values
        }

    def _misnamed(self, node: int, is_named: np.ndarray, time: int) -> Iterator[Objection]:
        arena, sureness = self._arena, is_named[node]
        if not is_named.any():
            yield Objection(1, "nothing in the scene is what the question names", [])
        elif self._is_soft and sureness < 1:
            wanted, likeliest = self._tracer.wanted_name(node, time), arena.top_label[node]
            text = f"the best match for {arena.labels[wanted]} is only {sureness:.0%} sure"
            if self._tracer.name_fit[time, likeliest] < _FITS:
                text += f"; its likeliest name is {arena.labels[likeliest]}"
            yield Objection(1 - min(1, _PLAIN * is_named.max()), text, [self._walk(node)])

    def _other_values(
        self, objects: np.ndarray, asked: dict[str, str], is_denied: bool = False
    ) -> Iterator[Objection]:
        arena = self._arena
        own = np.flatnonzero(arena.is_testable & np.isin(self._source, objects))
        own = own[np.argsort(-arena.confidence[own], kind="stable")]
        stated = [(a, self._say.name(self._target[a]), arena.labels[self._label[a]]) for a in own]
        claimed = [a for a, value, _ in stated if value in asked]
        rivals = [
            a
            for a, value, kind in stated
            if value not in asked and kind in asked.values() and self._excludes(value, kind, asked)
        ]
        support = arena.confidence[claimed].max(initial=0)
        if is_denied:
            rivals, support = claimed, float(len(set(self._source[claimed])) < len(objects))
        elif support > 0.5 and any(kind in PLACED for kind in asked.values()):
            support = 1
        if not rivals:
            if not is_denied and asked and len(objects):
                text = self._say.unshown(objects, *next(iter(asked.items())))
                yield Objection(0.5 * (1 - support) ** 4, text, [self._walk(objects[0])])
            return
        rivals = rivals[:1] if self._is_soft else rivals
        yield self._objection(self._say.values(rivals, len(objects)), rivals, support)

    def _other_relations(
        self, is_out: np.ndarray, is_asked: np.ndarray, is_named: np.ndarray
    ) -> Iterator[Objection]:
        """The asked relation to something else, or from something else; or another relation."""
        arena, ends_right = self._arena, is_named[self._target] > 0
        sureness = arena.confidence * np.minimum(1, _PLAIN * arena.presence[self._target])
        is_ahead = self._move == Move.FORWARD
        if self._is_soft:  # where namesakes are often one thing, boxed twice
            sureness = sureness * (arena.top_label[self._source] != arena.top_label[self._target])
        for is_rival, weight in (
            (is_out & is_asked & ~ends_right, 1.0),
            (~is_out & is_asked & ends_right, 0.95 * (not self._is_soft)),
            (is_out & ~is_asked & ends_right & is_ahead, 0.98),
        ):
            if (is_rival & (sureness > 0)).any() and is_asked.any():
                action = int(np.where(is_rival, sureness, -1).argmax())
                ends = self._source[action], self._target[action]
                subject, other = ends if is_ahead[action] else ends[::-1]
                text = self._say.relation(subject, arena.labels[self._label[action]], other)
                objection = self._objection(text, [action], 0)
                yield objection._replace(strength=weight * sureness[action])

    def _other_location(self, asked: str) -> Iterator[Objection]:
        arena, [other] = self._arena, {*LOCATIONS} - {asked}
        sureness = arena.confidence * arena.presence[self._source]
        pro, con = (
            sureness * (self._target == self._facts.values.get(v, -1)) for v in (asked, other)
        )
        if con[action := int(con.argmax())]:
            text = f"the {self._say.name(self._source[action])} {SUGGESTS} {other}"
            yield self._objection(text, [action], pro.max())

    def _objection(self, text: str, actions: list, support: float) -> Objection:
        sureness = float(self._arena.confidence[actions[0]])
        walks = [self._walk(self._source[action], action) for action in actions[:_MOST_WALKS]]
        return Objection(
            sureness * (1 - support), text + f" ({sureness:.0%})" * self._is_soft, walks
        )

    def _excludes(self, value: str, kind: str, asked: dict[str, str]) -> bool:
        kinds = self._ontology.kinds
        return kind not in ("attribute", NAME) or any(
            kinds(value)[0] == kinds(a)[0] != "" for a in asked
        )

    def _walk(self, node: int, *actions: int) -> list[Step]:
        steps: list[Step] = []
        entry = np.flatnonzero((self._move == Move.ENTER) & (self._target == node))[0]
        for action in (entry, *actions):
            add_step(steps, self._facts, action)
        return steps
