"""Choosing the names, attributes and relations that a photo's graph holds for one question.

Whatever does not depend on the question is worked out once, when a chooser is made.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from reasoning.graph import NO_LABEL, Vocabulary
from scene_graph.boxes import nested
from scene_graph.focus import Focus
from scene_graph.perception.interface import ACTIVITY, Chances, Labels, NewLabels
from scene_graph.scene import WEATHER, WHOLE_SCENE

OBJECTS, OBJECTS_IN_FOCUS = 24, 8  # the latter for each group of names
OBJECTS_IN_OVERVIEW = 40
NAMES, NAMES_IN_FOCUS = 8, 3  # for each object, and likewise
ATTRIBUTES, ATTRIBUTES_IN_FOCUS = 4, 4  # for each object, and the latter for each kind
ALWAYS_DESCRIBED = {"color": 4, "material": 3, "activity": 3, "shape": 2, "size": 2}
RELATIONS, RELATIONS_IN_FOCUS = 150, 250  # the latter for each relation

# An attribute is judged against its rivals, with this much belief left for "none of that kind".
_UNREMARKED, _NO_SUCH_KIND, _NO_SUCH_KIND_IN_FOCUS = 0.15, 0.02, 0.003
_UNTELLING = 0.5  # the share of a name's prior that is dropped for an attribute in the question
_REPEATED = 0.15  # what is left of a name whose box lies in or around a likelier namesake
_NEGLIGIBLE = 1e-4


class NameChooser:
    def __init__(self, chances: Chances) -> None:
        self._presence = chances.presence.numpy()
        self._shares = chances.names.T.contiguous().numpy()  # [names, boxes]
        self._likeliest = chances.names.topk(min(NAMES, len(self._shares))).indices.numpy()
        self._boosts = np.pad(chances.mention_boosts.numpy(), (0, len(chances.more_names)))
        self._nested = nested(chances.boxes).numpy()

    def choose(
        self, focus: Focus, new: NewLabels
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The boxes to keep, how much each matters, and [kept, k] names with their shares."""
        shares, presence = self._shares, self._presence
        groups = [np.array(group) for group in focus.name_groups]
        if new.names:
            shares = np.concatenate([shares, new.name_odds])
            groups += [np.array([name]) for name in range(len(self._shares), len(shares))]
        asked, factors = list(focus.names), np.ones(len(shares), dtype=np.float32)
        factors[asked] = np.exp(self._boosts[asked])
        totals = 1 + (shares[asked] * (factors[asked, None] - 1)).sum(0)
        totals += shares[len(self._shares) :].sum(0)

        if groups:
            shares = self._without_repeats(shares, groups)

        usual = OBJECTS_IN_OVERVIEW if focus.is_overview else OBJECTS
        is_kept, interest = np.arange(len(presence)) < usual, presence / 3
        candidates = [self._likeliest]
        for group in groups:
            members = shares[group] * factors[group, None]
            fit = presence * members.sum(axis=0) / totals
            is_kept[_best(fit, OBJECTS_IN_FOCUS)] = True
            interest = np.maximum(interest, fit / fit.max(initial=_NEGLIGIBLE))
            candidates.append(group[_best(members.T, NAMES_IN_FOCUS)])

        kept = np.flatnonzero(is_kept)
        names = np.sort(np.concatenate(candidates, axis=1)[kept], axis=1)
        weights = shares[names, kept[:, None]] * factors[names] / totals[kept, None]
        weights[:, 1:] *= names[:, 1:] != names[:, :-1]
        weights *= weights >= _NEGLIGIBLE * weights.max(axis=1, keepdims=True)
        width = (weights > 0).sum(axis=1).max(initial=1)
        order = np.arange(len(kept))[:, None], np.argsort(-weights, kind="stable")[:, :width]
        return kept, interest[kept], np.where(weights > 0, names, NO_LABEL)[order], weights[order]

    def _without_repeats(self, shares: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        """A detector boxes a cat, and its head, and calls both a cat."""
        fewer = shares.copy()
        for group in groups:
            fit = self._presence * shares[group].sum(axis=0)
            is_repeat = (self._nested * fit).max(axis=1, initial=0) > fit
            fewer[group] = shares[group] * np.where(is_repeat, np.float32(_REPEATED), 1)
        return fewer


class AttributeChooser:
    def __init__(self, labels: Labels, chances: Chances) -> None:
        self._kinds, both = (
            labels.kinds,
            torch.stack([chances.attributes, chances.usual_attributes]),
        )
        self._chances, self._by_name = both.numpy()
        self._rivals, self._rivals_by_name = (both @ labels.rivals).numpy()
        self._usual = np.zeros(self._chances.shape, dtype=bool)
        confidence = self._chances / (self._rivals + _NO_SUCH_KIND)
        np.put_along_axis(self._usual, _best(confidence, ATTRIBUTES), True, axis=1)
        for kind in ALWAYS_DESCRIBED.keys() & self._kinds.keys():
            self._keep_best(self._usual, slice(None), kind, ALWAYS_DESCRIBED[kind])

    def choose(
        self, kept: np.ndarray, focus: Focus, new: NewLabels, is_person: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Objects, their attributes, and the confidences. New activities follow the known ones."""
        keep, unsaid = self._usual[kept], _UNREMARKED if focus.is_overview else _NO_SUCH_KIND
        unclaimed = np.full(keep.shape[-1], unsaid, np.float32)
        keep[:, [*focus.attributes, *focus.suggested]] = True
        unclaimed[list(focus.attributes)] = _NO_SUCH_KIND_IN_FOCUS
        for kind in focus.attribute_kinds:
            unclaimed[self._kinds[kind]] = _NO_SUCH_KIND_IN_FOCUS
            self._keep_best(keep, kept, kind, ATTRIBUTES_IN_FOCUS)
        # A person's box has the colour of their clothes, which would read as that of their skin.
        keep[np.ix_(is_person, self._kinds.get("color", ()))] = False
        node, attribute = np.divmod(np.flatnonzero(keep), keep.shape[1])
        at = kept[node], attribute
        confidence = self._chances[at] / (self._rivals[at] + unclaimed[attribute])
        if focus.attributes:
            # People ask about what could be otherwise, so what is usual for the name counts less.
            usual = self._by_name[at] / (self._rivals_by_name[at] + unclaimed[attribute])
            surprise = _sigmoid(_logit(confidence) - _UNTELLING * _logit(usual))
            confidence = np.where(np.isin(attribute, focus.attributes), surprise, confidence)
        if new.activities:
            own = new.activity_chances[:, kept]
            rivals = self._chances[kept][:, self._kinds[ACTIVITY]].sum(axis=1) + own.sum(axis=0)
            activity, doer = np.indices(own.shape).reshape(2, -1)
            node, attribute = np.append(node, doer), np.append(attribute, activity + keep.shape[1])
            confidence = np.append(confidence, own / (rivals + _NO_SUCH_KIND))
        is_said = confidence > _NEGLIGIBLE
        return node[is_said], attribute[is_said], confidence[is_said]

    def _keep_best(
        self, keep: np.ndarray, boxes: np.ndarray | slice, kind: str, count: int
    ) -> None:
        members = self._kinds[kind]
        best = members[_best(self._chances[:, members][boxes], count)]
        keep[np.arange(len(keep))[:, None], best] = True


class RelationChooser:
    def __init__(self, chances: Chances) -> None:
        logits, self._offsets, frequency = chances.relations
        self._logits, self._count = logits, len(chances.presence)
        # Left and right hold of almost every pair, and would crowd out all that is rarer.
        rarity = -frequency / 2
        self._likeliest = (logits + rarity.to(logits.dtype)).max(dim=1).indices.numpy()
        self._likeliest_logit = logits[torch.arange(len(logits)), self._likeliest].float().numpy()
        self._likeliest_worth = (
            _sigmoid(self._likeliest_logit) * rarity.exp().numpy()[self._likeliest]
        )
        self._columns: dict[int, np.ndarray] = {}

    def choose(
        self, kept: np.ndarray, interest: np.ndarray, asked: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """[r, 3] rows of subject, relation and object, and their confidences."""
        subject, target = (~np.eye(len(kept), dtype=bool)).nonzero()
        pairs, weight = (
            kept[subject] * self._count + kept[target],
            interest[subject] * interest[target],
        )
        is_other = np.ones(len(self._offsets), dtype=bool)
        is_other[list(asked)] = False
        rest = np.flatnonzero(is_other[self._likeliest[pairs]])
        best = rest[_best(self._likeliest_worth[pairs[rest]] * weight[rest], RELATIONS)]
        parts = [(best, self._likeliest[pairs[best]], self._likeliest_logit[pairs[best]])]
        for relation in asked:
            logits = self._column(relation)[pairs]
            best = _best(_sigmoid(logits) * weight, RELATIONS_IN_FOCUS)
            parts.append((best, np.full(len(best), relation), logits[best]))
        pair, relations, logits = map(np.concatenate, zip(*parts, strict=True))
        confidence = _sigmoid(logits + self._offsets[relations])
        rows = np.stack([subject[pair], relations, target[pair]], axis=1)
        return rows[confidence > _NEGLIGIBLE], confidence[confidence > _NEGLIGIBLE]

    def _column(self, relation: int) -> np.ndarray:
        if relation not in self._columns:
            self._columns[relation] = self._logits[:, relation].float().numpy()
        return self._columns[relation]


class Choices(NamedTuple):
    """One photo's chances, made ready for any number of questions."""

    chances: Chances
    nodes: Vocabulary  # which all this photo's graphs share, unless they have new labels
    edges: Vocabulary
    attribute_ids: np.ndarray
    setting_ids: np.ndarray  # of the labels that say where this is
    names: NameChooser
    attributes: AttributeChooser
    relations: RelationChooser

    @classmethod
    def of(cls, labels: Labels, chances: Chances) -> Choices:
        nodes = Vocabulary([*labels.names, *chances.more_names])
        attribute_ids = nodes.encode(labels.attributes)
        nodes.encode([WHOLE_SCENE, *labels.settings.get(WEATHER, ())])
        places = (values for kind, values in labels.settings.items() if kind != WEATHER)
        setting_ids = nodes.encode(chain(["indoor", "outdoor"], *places))
        return cls(
            chances, nodes, Vocabulary(labels.relations), attribute_ids, setting_ids,
            NameChooser(chances), AttributeChooser(labels, chances), RelationChooser(chances),
        )  # fmt: skip

    def revised(self, labels: Labels, chances: Chances) -> Choices:
        """With other chances for the same boxes' names and attributes."""
        names, attributes = NameChooser(chances), AttributeChooser(labels, chances)
        return self._replace(chances=chances, names=names, attributes=attributes)


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """Along the last axis, the places of the highest few, in no order."""
    if scores.shape[-1] <= count:
        return np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)
    return np.argpartition(-scores, count - 1)[..., :count]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60)))


def _logit(chances: np.ndarray) -> np.ndarray:
    return np.log(chances + 1e-12) - np.log1p(1e-7 - chances)
