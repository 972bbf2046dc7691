import copy
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning.errors import InputError
from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.gqa import parse_graph, read_graphs
from scene_graph.store import GraphStore, write_store

ROOT = Path(__file__).parents[2]
ARRAYS = "edge_index node_confidence edge_confidence boxes features literals node_keys".split()


@st.composite
def graphs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    labels = st.lists(st.text("aé 0", min_size=1, max_size=3), min_size=1, max_size=4).map(
        Vocabulary
    )
    nodes, edges, size, names = (
        draw(labels),
        draw(labels),
        draw(st.integers(0, 4)),
        draw(st.integers(1, 3)),
    )
    links = draw(st.integers(0, 2 * size))
    node_label = rng.integers(NO_LABEL, len(nodes), (size, names))
    node_label[:, 0] = node_label[:, 0].clip(0)
    shapes = {
        "node_confidence": (size, names),
        "edge_confidence": links,
        "boxes": (size, 4),
        "features": (size, names),
    }
    optional = {
        name: rng.random(shape, np.float32) for name, shape in shapes.items() if draw(st.booleans())
    }
    edge_index, edge_type = (
        rng.integers(0, size or 1, (2, links)),
        rng.integers(0, len(edges), links),
    )
    return Graph(
        nodes,
        edges,
        node_label,
        edge_index,
        edge_type,
        canvas=draw(st.sampled_from([None, (3.5, 4)])),
        **optional,
    )


def assert_same(stored, graph):
    def labels(graph):
        return [
            [id_ != NO_LABEL and graph.node_vocabulary[id_] for id_ in row]
            for row in graph.node_label
        ]

    assert (labels(stored), list(stored.triples()), stored.canvas) == (
        labels(graph),
        list(graph.triples()),
        graph.canvas,
    )
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(stored, name), getattr(graph, name), strict=True)


@given(st.dictionaries(st.text("0é/", max_size=3), graphs(), max_size=4))
def test_any_graphs_come_back_whole(tmp_path_factory, by_id):
    path = tmp_path_factory.mktemp("store") / "g.h5"
    assert write_store(path, by_id.items()) == len(by_id)
    store = GraphStore(path)
    assert list(store) == list(by_id)
    for image_id in reversed(by_id):
        assert_same(store[image_id], by_id[image_id])


def test_a_store_of_format_1_opens_whole():
    store = GraphStore(ROOT / "tests" / "stored" / "graphs-format-1.h5")
    assert list(store) == ["court"]
    assert ("man", "holding", "racket") in store["court"].triples()
    assert store["court"].boxes[1].tolist() == [190, 150, 270, 260]
    assert (store["court"].num_edges, store["court"].node_keys[1]) == (15, "2")


def numbered(count):
    for number in range(count):
        thing = {"name": f"thing {number}", "x": number, "y": 0, "w": 1, "h": 1}
        yield f"{number:05}", parse_graph({"width": 9, "height": 9, "objects": {"1": thing}})


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_four_workers_read_one_store(tmp_path, method):
    write_store(tmp_path / "g.h5", numbered(200))
    store = GraphStore(tmp_path / "g.h5")
    assert store["00007"].name(0) == "thing 7"  # so it is open when the workers start
    with ProcessPoolExecutor(4, multiprocessing.get_context(method)) as pool:
        read = list(pool.map(store.__getitem__, store, chunksize=10))
    assert [graph.name(0) for graph in read] == [f"thing {number}" for number in range(200)]


def test_a_failed_conversion_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="image 00000 has two graphs"):
        write_store(tmp_path / "g.h5", [*numbered(3), *numbered(1)])
    assert not list(tmp_path.iterdir())


def test_bad_stores_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "g.h5"
    with pytest.raises(InputError, match=r"g\.h5: No such file"):
        GraphStore(path)
    write_store(path, read_graphs(ROOT / "examples" / "court.json"))
    whole = path.read_bytes()
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="version 99 needs a newer release"):
        GraphStore(path)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match="not a scene graph store"):
        GraphStore(path)
    box = np.array([190, 150], np.float32).tobytes()
    for damaged in (whole[: len(whole) // 2], whole.replace(box, box[::-1])):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a readable scene graph store"):
            GraphStore(path)["court"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size")
@pytest.mark.parametrize("room", [100, 30_000, 300_000])
def test_a_full_disk_gives_one_line_and_keeps_the_old_file(room, tmp_path):
    court = json.loads((Path(__file__).parents[2] / "examples" / "court.json").read_bytes())[
        "court"
    ]
    (tmp_path / "g.json").write_text(json.dumps(dict.fromkeys(range(3000), court)))
    write_store(tmp_path / "g.h5", numbered(1))
    old = (tmp_path / "g.h5").read_bytes()
    program = (
        f"import resource, sys; from vqa.commands.graph import main; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}));"
        "sys.exit(main(['g.json', '-o', 'g.h5']))"
    )
    result = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (
        1,
        "vqa-graph: cannot write g.h5: File too large\n",
    )
    assert (tmp_path / "g.h5").read_bytes() == old and len(list(tmp_path.iterdir())) == 2


def test_an_open_store_keeps_its_own_graphs_when_its_file_is_replaced(tmp_path):
    graphs = list(numbered(3))
    write_store(path := tmp_path / "g.h5", graphs)
    store, key = GraphStore(path), graphs[0][0]
    write_store(path, graphs[:0:-1])
    assert_same(store[key], graphs[0][1])
    with pytest.raises(InputError, match="has changed since it was opened"):
        copy.copy(store)[key]  # as a worker process gets it


def test_a_store_opens_beside_h5py_in_either_order(tmp_path):
    graphs = list(numbered(2))
    write_store(path := tmp_path / "g.h5", graphs)
    before = GraphStore(path)
    with h5py.File(path) as file:
        assert len(file["ids"]) == 2
        for store in (before, GraphStore(path)):
            assert_same(store[graphs[1][0]], graphs[1][1])
