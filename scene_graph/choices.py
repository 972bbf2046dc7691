"""Choosing the names, attributes and relations that a photo's graph holds for one question.

Whatever does not depend on the question is worked out once, when a chooser is made.
"""

from collections.abc import Sequence

import numpy as np
import torch

from reasoning.devices import fast_dtype, mixed_precision
from reasoning.graph import NO_LABEL
from scene_graph.boxes import nested
from scene_graph.describer import Beliefs, Describer
from scene_graph.focus import Focus, OpenNames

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
    def __init__(self, describer: Describer, beliefs: Beliefs) -> None:
        self._describer, self._beliefs = describer, beliefs
        self._shares = beliefs.names.T.contiguous().numpy()  # [names, boxes]
        self._likeliest = beliefs.names.topk(min(NAMES, len(self._shares))).indices.numpy()
        self._boosts = np.pad(describer.mention_boosts.numpy(), (0, len(beliefs.more_names)))
        self._nested = nested(beliefs.boxes.boxes).numpy()

    def choose(
        self, focus: Focus, more: OpenNames | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The boxes to keep, how much each matters, and [kept, k] names with their shares."""
        shares, presence = self._shares, self._beliefs.presence.numpy()
        groups = [np.array(group) for group in focus.name_groups]
        if more is not None and self._beliefs.name_scale is not None:
            with torch.no_grad():
                logits = self._describer.new_name_logits(self._beliefs.boxes, more.texts)
            shares = np.concatenate([shares, (logits - self._beliefs.name_scale).exp().T.numpy()])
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
            fit = self._beliefs.presence.numpy() * shares[group].sum(axis=0)
            is_repeat = (self._nested * fit).max(axis=1, initial=0) > fit
            fewer[group] = shares[group] * np.where(is_repeat, np.float32(_REPEATED), 1)
        return fewer


class AttributeChooser:
    def __init__(self, describer: Describer, beliefs: Beliefs) -> None:
        self._kinds, prior = describer.kinds, beliefs.attribute_prior
        chances = torch.stack([beliefs.attribute_evidence + prior, prior]).softmax(dim=-1)
        self._chances, self._by_name = chances.numpy()
        self._rivals, self._rivals_by_name = (chances @ describer.rivals).numpy()
        self._usual = np.zeros(self._chances.shape, dtype=bool)
        confidence = self._chances / (self._rivals + _NO_SUCH_KIND)
        np.put_along_axis(self._usual, _best(confidence, ATTRIBUTES), True, axis=1)
        for kind in ALWAYS_DESCRIBED.keys() & self._kinds.keys():
            self._keep_best(self._usual, slice(None), kind, ALWAYS_DESCRIBED[kind])

    def choose(self, kept: np.ndarray, focus: Focus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Objects, their attributes, and the confidences."""
        keep, unsaid = self._usual[kept], _UNREMARKED if focus.is_overview else _NO_SUCH_KIND
        doubt = np.full(keep.shape[-1], unsaid, np.float32)
        keep[:, list(focus.attributes)] = True
        doubt[list(focus.attributes)] = _NO_SUCH_KIND_IN_FOCUS
        for kind in focus.attribute_kinds:
            doubt[self._kinds[kind]] = _NO_SUCH_KIND_IN_FOCUS
            self._keep_best(keep, kept, kind, ATTRIBUTES_IN_FOCUS)
        node, attribute = np.divmod(np.flatnonzero(keep), keep.shape[1])
        at = kept[node], attribute
        confidence = self._chances[at] / (self._rivals[at] + doubt[attribute])
        if focus.attributes:
            # People ask about what could be otherwise, so what is usual for the name counts less.
            usual = self._by_name[at] / (self._rivals_by_name[at] + doubt[attribute])
            surprise = _sigmoid(_logit(confidence) - _UNTELLING * _logit(usual))
            confidence = np.where(np.isin(attribute, focus.attributes), surprise, confidence)
        is_said = confidence > _NEGLIGIBLE
        return node[is_said], attribute[is_said], confidence[is_said]

    def _keep_best(
        self, keep: np.ndarray, boxes: np.ndarray | slice, kind: str, count: int
    ) -> None:
        members = self._kinds[kind]
        best = members[_best(self._chances[:, members][boxes], count)]
        keep[np.arange(len(keep))[:, None], best] = True


class RelationChooser:
    @torch.no_grad()
    def __init__(self, describer: Describer, beliefs: Beliefs) -> None:
        priors, self._count = describer.priors, len(beliefs.presence)
        subject, target = torch.ones(self._count, self._count).nonzero().T
        cpu = torch.device("cpu")
        with mixed_precision(cpu, fast_dtype(cpu)):
            logits = priors.relation_logits(beliefs.boxes.boxes, beliefs.vectors, subject, target)
        self._logits, self._offsets = logits, priors.relation_offset.numpy()  # [pairs, relations]
        # Left and right hold of almost every pair, and would crowd out all that is rarer.
        rarity = -priors.relation_bias / 2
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


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """Along the last axis, the places of the highest few, in no order."""
    if scores.shape[-1] <= count:
        return np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)
    return np.argpartition(-scores, count - 1)[..., :count]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60)))


def _logit(chances: np.ndarray) -> np.ndarray:
    return np.log(chances + 1e-12) - np.log1p(1e-7 - chances)
