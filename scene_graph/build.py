"""From what was perceived to a soft scene graph, for training and answering alike.

Every label for every box and pair would be millions of edges. A graph holds the likeliest, and
also whatever is in focus, however faint: a cut-off alone drops the very thing that is asked about.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.boxes import inside
from scene_graph.choices import Choices
from scene_graph.focus import Focus
from scene_graph.perception.interface import NewLabels, Setting
from scene_graph.scene import WHOLE_SCENE, build_scene
from scene_graph.text import SAYS, Text

_MOST_PLACES = 6
_CARRIES = 0.7  # of a text's box, which must lie in the thing that says it
_WHOLE = (0, 0, 1, 1)


class _Parts(NamedTuple):
    """A graph's objects and edges, as `build_scene` takes them."""

    boxes: np.ndarray
    features: np.ndarray
    names: np.ndarray
    attributes: np.ndarray
    relations: np.ndarray
    name_confidence: np.ndarray
    attribute_confidence: np.ndarray
    relation_confidence: np.ndarray


def build_graph(
    photo: Choices,
    focus: Focus,
    new: NewLabels,
    texts: Sequence[Text] = (),
    correct: Callable[[Graph], Graph] | None = None,
) -> Graph:
    """`new` scores the focus's new labels. The `texts` become the last objects, in their order."""
    chances, nodes = photo.chances, photo.nodes
    if new.names or new.activities or texts:
        nodes = Vocabulary(nodes)
    name_ids = np.append(np.arange(chances.names.shape[1]), nodes.encode(new.names))
    attribute_ids = np.append(photo.attribute_ids, nodes.encode(new.activities))
    kept, interest, names, shares = photo.names.choose(focus, new)
    node, attribute, attribute_confidence = photo.attributes.choose(
        kept, focus, new, np.isin(names[:, 0], focus.people)
    )
    relations, relation_confidence = photo.relations.choose(kept, interest, focus.relations)
    parts = _Parts(
        chances.boxes.numpy()[kept],
        chances.embeddings.numpy()[kept],
        np.where(names == NO_LABEL, NO_LABEL, name_ids[names]),
        np.stack([node, attribute_ids[attribute]], axis=1),
        relations,
        shares * chances.presence.numpy()[kept, None],
        attribute_confidence,
        relation_confidence,
    )
    if focus.setting and chances.setting:
        parts = _with_setting(parts, photo, focus, chances.setting, nodes)
    if texts:
        parts = _with_texts(parts, len(kept), texts, nodes, photo.edges)
    graph = build_scene(
        nodes=nodes,
        edges=photo.edges,
        canvas=chances.size,
        boxes=parts.boxes * np.array(chances.size * 2),
        names=parts.names,
        attributes=parts.attributes,
        relations=parts.relations,
        confidences=parts[-3:],
        features=parts.features,
    )
    return correct(graph) if correct else graph


def _with_setting(
    parts: _Parts, photo: Choices, focus: Focus, setting: Setting, nodes: Vocabulary
) -> _Parts:
    """Objects as large as the picture: the place, and one with the location and the weather."""
    mean = photo.chances.embeddings.mean(dim=0).numpy()
    places = {
        place: chance
        for rank, (place, chance) in enumerate(setting.places.items())
        if rank < _MOST_PLACES or place in focus.places
    }
    if places and not focus.is_overview:
        parts = _with_object(parts, _WHOLE, mean, places, nodes)
    has, scene = setting.attributes, len(parts.names)
    own = np.stack([np.full(len(has), scene), nodes.encode(has)], axis=1)
    # Where this is, is not left to a box that looks like an "outdoor" or a "kitchen" table.
    keep = ~np.isin(parts.attributes[:, 1], photo.setting_ids)
    return _with_object(parts, _WHOLE, mean, {WHOLE_SCENE: 1}, nodes)._replace(
        attributes=np.vstack([parts.attributes[keep], own]),
        attribute_confidence=np.append(
            parts.attribute_confidence[keep], np.array([*has.values()], np.float32)
        ),
    )


def _with_texts(
    parts: _Parts, things: int, texts: Sequence[Text], nodes: Vocabulary, edges: Vocabulary
) -> _Parts:
    first, boxes = len(parts.names), torch.tensor([text.box for text in texts])
    shares = inside(boxes, torch.from_numpy(parts.boxes[:things]).float()).clamp(max=1).numpy()
    piece, carrier = (shares >= _CARRIES).nonzero()
    for text in texts:
        blank = np.zeros(parts.features.shape[1])
        parts = _with_object(
            parts, text.box, blank, {text.text: min(text.confidence, 0.999)}, nodes
        )
    says = np.stack([carrier, np.full_like(carrier, edges.add(SAYS)), first + piece], axis=1)
    return parts._replace(
        relations=np.vstack([parts.relations, says]),
        relation_confidence=np.append(parts.relation_confidence, shares[piece, carrier]),
    )


def _with_object(
    parts: _Parts,
    box: Sequence[float],
    features: np.ndarray,
    names: dict[str, float],
    nodes: Vocabulary,
) -> _Parts:
    room = (0, 1), (0, max(0, len(names) - parts.names.shape[1]))
    labels = np.pad(parts.names, room, constant_values=NO_LABEL)
    confidence = np.pad(parts.name_confidence, room)
    labels[-1, : len(names)], confidence[-1, : len(names)] = nodes.encode(names), [*names.values()]
    return parts._replace(
        boxes=np.vstack([parts.boxes, box]),
        features=np.vstack([parts.features, features]),
        names=labels,
        name_confidence=confidence,
    )
