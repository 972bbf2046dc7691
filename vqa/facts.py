"""A scene as the agent walks it: every possible answer is a node, one step from its object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from reasoning.walk.environment import Arena, build_arena
from scene_graph.scene import append_values, count_objects, relative_boxes
from vqa.ontology import GENDERS, Ontology

NAME = "name"
SIDE, LEVEL, POSITION = "side", "level", "position"
SUGGESTS = "suggests"
NODE_FEATURES = 7  # an object's geometry, and how common a value is
MIDDLE_WIDTH = 1 / 3
# Walking back from a shared value finds what two things have in common.
COMPARABLE = ("color", "material", "shape")
_TELLING = 0.1  # an object suggests a setting if it gives it this chance
_PLACES = 24
_SHORT_ANSWERS = {"to the left of": "left", "to the right of": "right", "in front of": "front"}


@dataclass(frozen=True)
class Facts:
    """Objects keep the scene's numbers; values follow them."""

    scene: Graph
    arena: Arena
    values: dict[str, int]  # node by label

    @cached_property
    def answers(self) -> list[str]:
        """What to say for each of the arena's labels."""
        return [short_answer(label) for label in self.arena.labels]


def short_answer(label: str) -> str:
    return _SHORT_ANSWERS.get(label, label)


def attribute_edge(attribute: str, ontology: Ontology) -> str:
    kind = ontology.kinds(attribute)[0]
    return kind if kind and not kind.isdigit() else "attribute"


def gather_facts(scene: Graph, ontology: Ontology) -> Facts:
    objects, boxes = count_objects(scene), relative_boxes(scene)
    labels, edges, values = Vocabulary(), Vocabulary(), Vocabulary()
    names, weights = scene.node_label[:objects], scene.label_weight[:objects]
    rows = []  # source, edge label, target, confidence

    def state(node: int, edge: str, value: str, confidence: float) -> None:
        rows.append((node, edges.add(edge), objects + values.add(value), confidence))

    for source, target, kind, confidence in zip(
        *scene.edge_index.tolist(),
        scene.edge_type.tolist(),
        scene.edge_weight.tolist(),
        strict=True,
    ):
        if source < objects <= target:
            attribute = scene.name(target)
            state(source, attribute_edge(attribute, ontology), attribute, confidence)
        elif source < objects:
            rows.append((source, edges.add(scene.edge_vocabulary[kind]), target, confidence))

    suggestions = []  # chance, object, place
    local_names = np.full_like(names, NO_LABEL)
    for node, (row, weight) in enumerate(zip(names.tolist(), weights.tolist(), strict=True)):
        presence = max(sum(weight), 1e-6)
        shares = {}
        for rank, label in enumerate(row):
            if label != NO_LABEL:
                name = scene.node_vocabulary[label]
                local_names[node, rank], shares[name] = labels.add(name), weight[rank] / presence
                state(node, NAME, name, shares[name])
        for fact in (*_positions(boxes[node]), *_implied(shares, ontology)):
            state(node, *fact)
        suggestions += [
            (chance, node, place) for place, chance in _places(shares, ontology).items()
        ]
    for chance, node, place in _worth_suggesting(suggestions):
        state(node, SUGGESTS, place, chance)

    table = np.array(rows).reshape(-1, 4)
    source, edge_type, target = table[:, :3].T.astype(np.int64)
    features = np.zeros((objects + len(values), NODE_FEATURES))
    features[:objects, :-1] = _geometry(boxes)
    features[objects:, -1] = np.log([ontology.counts.get(value, 0) + 20 for value in values]) - 5
    graph = Graph(
        labels,
        edges,
        node_label=append_values(local_names, labels.encode(values)),
        edge_index=np.stack([source, target]),
        edge_type=edge_type,
        node_confidence=append_values(weights, np.ones(len(values)), 0),
        edge_confidence=table[:, 3].astype(np.float32),
        boxes=np.pad(boxes, ((0, len(values)), (0, 0)), constant_values=np.nan),
        features=features,
        canvas=(1, 1),
    )

    def is_edge(*kinds: str) -> np.ndarray:
        return np.isin(edge_type, [edges.ids.get(kind, NO_LABEL) for kind in kinds])

    arena = build_arena(
        graph,
        is_entity=np.arange(graph.num_nodes) < objects,
        reversible=(target < objects) | is_edge(*COMPARABLE),
        testable=(target >= objects) & ~is_edge(NAME, SUGGESTS),
    )
    return Facts(scene, arena, {value: objects + index for index, value in enumerate(values)})


def _positions(box: np.ndarray) -> list[tuple[str, str, float]]:
    x0, y0, x1, y1 = box.tolist()
    across, down = (x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2
    facts = [
        (SIDE, "left" if across < 0 else "right", min(1, 0.5 + 5 * abs(across))),
        (LEVEL, "top" if down < 0 else "bottom", min(1, 0.5 + 5 * abs(down))),
    ]
    return [*facts, (POSITION, "middle", 1)] if abs(across) < MIDDLE_WIDTH / 2 else facts


def _implied(shares: dict[str, float], ontology: Ontology) -> list[tuple[str, str, float]]:
    """What an object's possible names say of its gender and of the setting."""
    chances: dict[tuple[str, str], float] = {}
    for name, share in shares.items():
        implied: dict[tuple[str, str], float] = {}
        if name in GENDERS:
            implied["gender", GENDERS[name]] = 1
        # Only a clear lean counts, or a crowd of neutral objects would outvote a stove.
        lean = 2 * ontology.indoors.get(name, 0.5) - 1
        implied[SUGGESTS, "indoors" if lean > 0 else "outdoors"] = lean**4
        for fact, chance in implied.items():
            chances[fact] = chances.get(fact, 0) + share * chance
    return [(*fact, chance) for fact, chance in chances.items() if chance > _TELLING]


def _places(shares: dict[str, float], ontology: Ontology) -> dict[str, float]:
    chances: dict[str, float] = {}
    for name, share in shares.items():
        for place, chance in ontology.places.get(name, {}).items():
            chances[place] = chances.get(place, 0) + share * chance
    return chances


def _worth_suggesting(suggestions: list[tuple[float, int, str]]) -> list[tuple[float, int, str]]:
    """The clear ones, and the best for each of the likeliest places, so those can be reached."""
    suggestions = sorted(suggestions, reverse=True)
    best = {place: (chance, node, place) for chance, node, place in reversed(suggestions)}
    faint = [row for row in sorted(best.values(), reverse=True)[:_PLACES] if row[0] <= _TELLING]
    return [row for row in suggestions if row[0] > _TELLING] + faint


def _geometry(boxes: np.ndarray) -> np.ndarray:
    """[objects, 6] centre and size, roughly standardised."""
    sizes = (boxes[:, 2:] - boxes[:, :2]).clip(1e-3)
    centres = (boxes[:, 2:] + boxes[:, :2]) / 2
    return np.concatenate([4 * centres - 2, 3 * sizes - 1, np.log(sizes) + 2], axis=1)
