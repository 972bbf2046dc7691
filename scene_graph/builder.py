"""From beliefs about boxes to a soft scene graph.

Every label for every box and pair would be millions of edges. A graph holds the likeliest, and
also whatever is in focus, however faint: a cut-off alone drops the very thing that is asked about.
"""

from __future__ import annotations

from copy import copy

import numpy as np

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.choices import AttributeChooser, NameChooser, RelationChooser
from scene_graph.describer import Beliefs, Describer
from scene_graph.focus import Focus, OpenNames
from scene_graph.scene import build_scene


class SceneBuilder:
    """Builds one photo's graph for any number of questions."""

    def __init__(self, describer: Describer, beliefs: Beliefs) -> None:
        self._describer, self.beliefs, labels = describer, beliefs, describer.labels
        self._nodes = Vocabulary([*labels.names, *beliefs.more_names])
        self._name_ids = np.arange(len(self._nodes))
        self._attribute_ids = self._nodes.encode(labels.attributes)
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
        return build_scene(
            nodes=nodes,
            edges=self._edges,
            canvas=size,
            boxes=boxes.boxes.numpy()[kept] * np.array(size * 2),
            names=np.where(names == NO_LABEL, NO_LABEL, ids[names]),
            attributes=np.stack([node, self._attribute_ids[attribute]], axis=1),
            relations=relations,
            confidences=[
                shares * presence.numpy()[kept, None],
                attribute_confidence,
                relation_confidence,
            ],
            features=boxes.embeddings.numpy()[kept],
        )
