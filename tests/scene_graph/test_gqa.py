import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning.errors import InputError
from scene_graph.gqa import parse_graph, read_graphs
from scene_graph.scene import count_objects

BOX = {"x": 10, "y": 20, "w": 30, "h": 40}


def record(**objects):
    return {"width": 100, "height": 80, "objects": objects}


def test_a_graph_is_loaded_whole():
    relations = [
        {"name": "on", "object": "b"},
        {"name": "near", "object": "b"},
        {"name": "licking", "object": "a"},
    ]
    graph = parse_graph(
        record(
            a={"name": " Ｃat\x00", "attributes": ["black"], "relations": relations, **BOX},
            b={"name": "mat", "attributes": ["black"], **BOX},
            c={"name": "wall", **BOX},
        )
        | {"location": "indoors"}
    )
    assert sorted(graph.triples()) == [
        ("cat", "has attribute", "black"),
        ("cat", "licking", "cat"),
        ("cat", "near", "mat"),
        ("cat", "on", "mat"),
        ("mat", "has attribute", "black"),
        ("scene", "has attribute", "indoors"),
    ]
    assert (count_objects(graph), graph.num_nodes) == (4, 6)
    assert graph.boxes[0].tolist() == [10, 20, 40, 60]


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n  "])
def test_files_as_editors_save_them(tmp_path, start):
    text = json.dumps(
        {"06456572": record(), "7": record(a={"name": "café", **BOX})}, indent=1, ensure_ascii=False
    )
    (path := tmp_path / "graphs.json").write_bytes((start + text.replace("\n", "\r\n")).encode())
    graphs = dict(read_graphs(path))
    assert (graphs["06456572"].num_nodes, graphs["7"].name(0)) == (0, "café")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a UTF-8 JSON object"),
        (json.dumps({"1": record(a={"name": "cat", **BOX, "x": "n/a"})}), "object a: x must be"),
        ("[3]", "entry 1 is not a Visual Genome scene graph"),
        ("version https://git-lfs.github.com/spec/v1", "a Git LFS pointer"),
        ('{"1": {"width": 1,', "not valid JSON"),
        ('{"1": {"width": 1}}', "image 1: .* 'objects' is missing"),
        (json.dumps({"1": record(a={"name": "cat", "attributes": "red", **BOX})}), "not a list"),
        (
            json.dumps(
                {
                    "1": record(
                        a={"name": "cat", "relations": [{"name": "on", "object": "9"}], **BOX}
                    )
                }
            ),
            "'cat' is 'on' object 9, which is missing",
        ),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    (path := tmp_path / "graphs.json").write_text(text)
    with pytest.raises(InputError, match=f"graphs.json: .*{cause}"):
        list(read_graphs(path))


anything = st.recursive(
    st.none() | st.integers(-9, 9) | st.text("a ", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "object"]), inner)
    ),
    max_leaves=4,
)


@given(st.sampled_from(["name", "x", "attributes", "relations"]), anything)
def test_any_value_in_a_field_loads_or_is_refused(field, value):
    try:
        graph = parse_graph(record(a={"name": "cat", **BOX, field: value}))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert count_objects(graph) == 1


@pytest.mark.parametrize("is_nested", [False, True])
def test_visual_genomes_own_layouts(tmp_path, is_nested):
    hat, man = (
        {"object_id": n, "names": [name, "thing"], **BOX} for n, name in enumerate(["Hat", "man"])
    )
    ends = {"subject": hat, "object": man} if is_nested else {"subject_id": 0, "object_id": 1}
    entry = {"image_id": 12, "relationships": [{"predicate": "ON", **ends}]}
    entry |= {} if is_nested else {"objects": [hat, man]}
    (path := tmp_path / "vg.json").write_text(json.dumps([entry]))
    [(image_id, graph)] = read_graphs(path)
    assert (image_id, list(graph.triples())) == ("12", [("hat", "on", "man")])
    assert graph.canvas == (BOX["x"] + BOX["w"], BOX["y"] + BOX["h"])
