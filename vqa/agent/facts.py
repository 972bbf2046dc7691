"""A scene as the agent walks it: every possible answer is a node, one step from its object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from reasoning.walk.environment import Arena, build_arena
from reasoning.walk.readout import MAX_COUNT
from scene_graph.perception.interface import ACTIVITY
from scene_graph.scene import LOCATIONS, append_values, count_objects, relative_boxes
from vqa.agent.implications import SUGGESTS, implications
from vqa.text.ontology import Ontology
from vqa.text.words import SHORT_ANSWERS

NAME = "name"
NODE_FEATURES = 7  # an object's geometry, and how common a value is
MIDDLE_WIDTH = 1 / 3
# Walking back from a shared value finds what two things have in common.
COMPARABLE = ("color", "material", "shape")
POSITIONS = [
    ("side", "left"),
    ("side", "right"),
    ("level", "top"),
    ("level", "bottom"),
    ("position", "middle"),
]
_FIXED_ANSWERS = ["", "no", "yes", *map(str, range(MAX_COUNT + 1))]


@dataclass(frozen=True)
class Facts:
    """Objects keep the scene's numbers; values follow them."""

    scene: Graph
    arena: Arena
    values: dict[str, int]  # node by label

    @cached_property
    def outcome_texts(self) -> list[str]:
        """The answer that each outcome stands for; blank for none."""
        labels = self.arena.labels
        return [*_FIXED_ANSWERS, *map(SHORT_ANSWERS.get, labels, labels)]

    @property
    def is_soft(self) -> bool:
        """Whether a detector made it, so that its labels have chances."""
        return self.scene.node_confidence is not None


class _Statements(NamedTuple):
    """Edges from objects to values."""

    facts: Sequence[tuple[str, str]]  # edge label and value
    objects: np.ndarray  # [statements]
    which: np.ndarray  # [statements] into the facts
    confidence: np.ndarray


def attribute_edge(attribute: str, ontology: Ontology) -> str:
    if attribute in LOCATIONS:
        return SUGGESTS
    kind = ontology.kinds(attribute)[0]
    if not kind and attribute not in ontology.counts and attribute.split()[0].endswith("ing"):
        return ACTIVITY
    return kind if kind and not kind.isdigit() else "attribute"


def gather_facts(scene: Graph, ontology: Ontology) -> Facts:
    objects, boxes = count_objects(scene), relative_boxes(scene)
    is_named, weights = scene.node_label[:objects] != NO_LABEL, scene.label_weight[:objects]
    names = np.full(is_named.shape, NO_LABEL)
    texts, names[is_named] = _distinct(scene.node_label[:objects][is_named], scene.node_vocabulary)
    labels, edges, values = Vocabulary(texts), Vocabulary(), Vocabulary()

    is_relation = (scene.edge_index < objects).all(axis=0)
    relations, which = _distinct(scene.edge_type[is_relation], scene.edge_vocabulary)
    source, target = scene.edge_index[:, is_relation]
    parts = [(source, target, edges.encode(relations)[which], scene.edge_weight[is_relation])]
    for facts, source, which, confidence in _statements(scene, texts, names, boxes, ontology):
        used, which = _distinct(which, facts)
        edge_ids, value_ids = (
            edges.encode(map(itemgetter(0), used)),
            values.encode(map(itemgetter(1), used)),
        )
        parts.append((source, objects + value_ids[which], edge_ids[which], confidence))
    source, target, edge_type, confidence = map(np.concatenate, zip(*parts, strict=True))

    features = np.zeros((objects + len(values), NODE_FEATURES), dtype=np.float32)
    features[:objects, :-1] = _geometry(boxes)
    features[objects:, -1] = (
        np.log(np.array(list(map(ontology.counts.get, values, repeat(0)))) + 20) - 5
    )
    graph = Graph(
        labels,
        edges,
        node_label=append_values(names, labels.encode(values)),
        edge_index=np.stack([source, target]),
        edge_type=edge_type,
        node_confidence=append_values(weights, np.ones(len(values)), 0),
        edge_confidence=confidence.astype(np.float32),
        boxes=np.concatenate([boxes, np.full((len(values), 4), np.nan, dtype=np.float32)]),
        features=features,
        canvas=(1, 1),
    )

    def is_edge(*kinds: str) -> np.ndarray:
        return np.array([edge in kinds for edge in edges], dtype=bool)[edge_type]

    arena = build_arena(
        graph,
        is_entity=np.arange(graph.num_nodes) < objects,
        reversible=(target < objects) | is_edge(*COMPARABLE),
        testable=(target >= objects) & ~is_edge(NAME, SUGGESTS),
    )
    return Facts(scene, arena, dict(zip(values, range(objects, graph.num_nodes), strict=True)))


def _statements(
    scene: Graph, texts: list[str], names: np.ndarray, boxes: np.ndarray, ontology: Ontology
) -> Iterator[_Statements]:
    """Attributes, names, positions, and what the names imply."""
    objects, (source, target) = len(boxes), scene.edge_index
    has = (source < objects) & (target >= objects)
    attributes, which = _distinct(scene.node_label[target[has], 0], scene.node_vocabulary)
    facts = [(attribute_edge(attribute, ontology), attribute) for attribute in attributes]
    yield _Statements(facts, source[has], which, scene.edge_weight[has])

    weights, is_named = scene.label_weight[:objects], names != NO_LABEL
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-6)
    facts = [(NAME, text) for text in texts]
    yield _Statements(facts, is_named.nonzero()[0], names[is_named], shares[is_named])

    offsets = (boxes[:, :2] + boxes[:, 2:] - 1) / 2  # of the centre, across and down
    chances = np.zeros((objects, len(POSITIONS)), dtype=np.float32)
    sides = (offsets >= 0) + np.array([0, 2])
    np.put_along_axis(chances, sides, np.minimum(1, 0.5 + 5 * abs(offsets)), axis=1)
    chances[:, -1] = abs(offsets[:, 0]) < MIDDLE_WIDTH / 2
    source, which = chances.nonzero()
    yield _Statements(POSITIONS, source, which, chances[source, which])

    implied = implications(ontology)
    is_located = not set(attributes).isdisjoint(LOCATIONS)
    yield _Statements(implied.facts, *implied.of(texts, names, shares, is_located))


def _distinct(ids: np.ndarray, items: Vocabulary | Sequence) -> tuple[list, np.ndarray]:
    """The items that occur, and each id's place among them."""
    used, places = np.unique(ids, return_inverse=True)
    listed = items.labels if isinstance(items, Vocabulary) else items
    return list(map(listed.__getitem__, used.tolist())), places


def _geometry(boxes: np.ndarray) -> np.ndarray:
    """[objects, 6] centre and size, roughly standardised."""
    sizes = (boxes[:, 2:] - boxes[:, :2]).clip(1e-3)
    centres = (boxes[:, 2:] + boxes[:, :2]) / 2
    return np.concatenate([4 * centres - 2, 3 * sizes - 1, np.log(sizes) + 2], axis=1)
