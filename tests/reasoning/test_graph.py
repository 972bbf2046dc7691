import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning.graph import Graph, Vocabulary

triples = st.lists(st.tuples(*(st.sampled_from(texts) for texts in ("abcde", "rs", "abcde"))))


@given(triples)
def test_triples_come_back_whole_and_in_order(rows):
    assert list(Graph.from_triples(rows).triples()) == rows


@given(triples)
def test_pyg_round_trip(rows):
    graph = Graph.from_triples(rows)
    data = graph.to_pyg()
    assert (data.num_nodes, data.num_edges) == (graph.num_nodes, len(rows))
    assert (
        list(Graph.from_pyg(data, graph.node_vocabulary, graph.edge_vocabulary).triples()) == rows
    )


@given(triples, st.sampled_from("abcde"))
def test_removing_a_node_removes_only_its_edges(rows, gone):
    graph = Graph.from_triples(rows)
    keep = np.array([graph.name(node) != gone for node in range(graph.num_nodes)], dtype=bool)
    assert list(graph.keep_nodes(keep).triples()) == [row for row in rows if gone not in row]


def test_optional_arrays_survive_pyg():
    graph = Graph(
        Vocabulary(["cat", "dog"]),
        Vocabulary(["near"]),
        node_label=np.array([[0, 1], [1, -1]]),
        edge_index=np.array([[0], [1]]),
        edge_type=np.array([0]),
        node_confidence=np.array([[0.6, 0.3], [0.9, 0]]),
        edge_confidence=np.array([0.5]),
        boxes=np.array([[0.0, 0, 1, 1], [1, 1, 2, 2]]),
        features=np.eye(2),
        literals=np.array([[3.0], [np.nan]]),
        canvas=(4, 3),
    )
    back = Graph.from_pyg(graph.to_pyg(), graph.node_vocabulary, graph.edge_vocabulary)
    for name, value in vars(graph).items():
        np.testing.assert_equal(getattr(back, name), value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edge_index": np.array([[0], [2]])}, "edge_index has an id outside 0..1"),
        ({"edge_confidence": np.ones(2)}, "edge_confidence has shape"),
        ({"boxes": np.ones((2, 3))}, "boxes has shape"),
        ({"node_label": np.array([[0], [-1]])}, "node_label has an id outside"),
    ],
)
def test_a_graph_checks_itself(change, cause):
    with pytest.raises(ValueError, match=cause):
        Graph(**vars(Graph.from_triples([("a", "r", "b")])) | change)
