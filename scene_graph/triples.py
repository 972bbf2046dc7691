"""Many scene graphs as one knowledge graph of names: what is usually on, in or worn by what."""

from collections.abc import Iterable, Iterator

from reasoning.graph import Graph
from scene_graph.export import LEAST_RELATION
from scene_graph.scene import SIDEWAYS, attributes_and_relations


def usual_triples(scenes: Iterable[Graph]) -> Iterator[tuple[str, str, str]]:
    """Each once for every scene that has it. Left and right say nothing of what is usual."""
    for scene in scenes:
        _, relations = attributes_and_relations(
            scene.keep_edges(scene.edge_weight >= LEAST_RELATION)
        )
        yield from dict.fromkeys(
            (scene.name(subject), relation, scene.name(target))
            for subject, relation, target in relations
            if relation not in SIDEWAYS
        )
