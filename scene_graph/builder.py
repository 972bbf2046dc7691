"""From beliefs about boxes to a soft scene graph.

Every label for every box and pair would be millions of edges. A graph holds the likeliest, and
also whatever is in focus, however faint: a cut-off alone drops the very thing that is asked about.
"""

from __future__ import annotations

from copy import copy
from itertools import chain
from typing import NamedTuple

import numpy as np

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.choices import AttributeChooser, NameChooser, RelationChooser
from scene_graph.describer import Beliefs, Describer
from scene_graph.focus import Focus, OpenNames
from scene_graph.scene import WEATHER, WHOLE_SCENE, build_scene
from scene_graph.setting import whole_picture


class _Found(NamedTuple):
    """A graph's objects and attributes, as `build_scene` takes them."""

    boxes: np.ndarray
    features: np.ndarray
    names: np.ndarray
    name_confidence: np.ndarray
    attributes: np.ndarray
    attribute_confidence: np.ndarray


class SceneBuilder:
    """Builds one photo's graph for any number of questions."""

    def __init__(self, describer: Describer, beliefs: Beliefs) -> None:
        self._describer, self.beliefs, labels = describer, beliefs, describer.labels
        self._nodes = Vocabulary([*labels.names, *beliefs.more_names])
        self._name_ids = np.arange(len(self._nodes))
        self._attribute_ids = self._nodes.encode(labels.attributes)
        # Added now, because all this photo's graphs share the vocabulary.
        self._nodes.encode([WHOLE_SCENE, *labels.settings.get(WEATHER, ())])
        places = (values for kind, values in labels.settings.items() if kind != WEATHER)
        self._place_ids = self._nodes.encode(chain(["indoor", "outdoor"], *places))
        self._edges = Vocabulary(labels.relations)
        self._names = NameChooser(describer, beliefs)
        self._attributes = AttributeChooser(describer, beliefs)
        self._relations = RelationChooser(describer, beliefs)

    def reconsidered(self, beliefs: Beliefs) -> SceneBuilder:
        """A builder with other beliefs about the same boxes' names and attributes."""
        builder = copy(self)
        builder.beliefs = beliefs
        builder._names = NameChooser(self._describer, beliefs)
        builder._attributes = AttributeChooser(self._describer, beliefs)
        return builder

    def build(self, focus: Focus, more: OpenNames | None = None) -> Graph:
        size, boxes, presence, *_ = self.beliefs
        nodes, ids = self._nodes, self._name_ids
        if more is not None:
            nodes = Vocabulary(nodes)
            ids = np.append(ids, nodes.encode(more.names))
        kept, interest, names, shares = self._names.choose(focus, more)
        node, attribute, attribute_confidence = self._attributes.choose(kept, focus)
        relations, relation_confidence = self._relations.choose(kept, interest, focus.relations)
        found = _Found(
            boxes.boxes.numpy()[kept],
            boxes.embeddings.numpy()[kept],
            np.where(names == NO_LABEL, NO_LABEL, ids[names]),
            shares * presence.numpy()[kept, None],
            np.stack([node, self._attribute_ids[attribute]], axis=1),
            attribute_confidence,
        )
        if focus.setting and (setting := self.beliefs.setting):
            if setting.places and not focus.is_overview:
                found = self._with_whole(found, nodes, setting.places, {})
            found = self._with_whole(found, nodes, {WHOLE_SCENE: 1}, setting.attributes)
        return build_scene(
            nodes=nodes,
            edges=self._edges,
            canvas=size,
            boxes=found.boxes * np.array(size * 2),
            names=found.names,
            attributes=found.attributes,
            relations=relations,
            confidences=[found.name_confidence, found.attribute_confidence, relation_confidence],
            features=found.features,
        )

    def _with_whole(
        self, found: _Found, nodes: Vocabulary, names: dict[str, float], has: dict[str, float]
    ) -> _Found:
        """One more object, as large as the picture."""
        count, width = len(found.names), max(found.names.shape[1], len(names))
        labels, confidence = np.full((count + 1, width), NO_LABEL), np.zeros((count + 1, width))
        labels[:count, : found.names.shape[1]] = found.names
        confidence[:count, : found.names.shape[1]] = found.name_confidence
        labels[count, : len(names)] = nodes.encode(names)
        confidence[count, : len(names)] = list(names.values())
        own = np.stack([np.full(len(has), count), nodes.encode(has)], axis=1)
        # Where this is, is not left to a box that looks like an "outdoor" or a "kitchen" table.
        keep = ~np.isin(found.attributes[:, 1], self._place_ids)
        return _Found(
            np.vstack([found.boxes, [0, 0, 1, 1]]),
            np.vstack([found.features, whole_picture(self.beliefs.boxes).numpy()]),
            labels,
            confidence.astype(np.float32),
            np.vstack([found.attributes[keep], own]),
            np.append(found.attribute_confidence[keep], np.array([*has.values()], np.float32)),
        )
