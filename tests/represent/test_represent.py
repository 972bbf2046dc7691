import csv
import json
import random

import numpy as np
import pytest

from reasoning.represent import InputError, Study
from reasoning.represent.patchy import receptive_fields
from reasoning.represent.reading import read_subjects
from vqa.commands.kg.main import main


@pytest.fixture(scope="module")
def clubs(tmp_path_factory):
    """Three clubs, whose members mostly know each other, and use words of their own."""
    folder, rng = tmp_path_factory.mktemp("clubs"), random.Random(0)
    edges = [
        (a, b)
        for a in range(120)
        for b in range(a)
        if rng.random() < (0.2 if a % 3 == b % 3 else 0.005)
    ]
    (folder / "edges.tsv").write_text("".join(f"n{a}\tn{b}\n" for a, b in edges))
    nodes = [
        f"n{n}\t{n % 3 if n > 2 else ''}\tw{rng.randrange(9)} own{n % 3}-{rng.randrange(3)}\n"
        for n in range(120)
    ]
    (folder / "nodes.tsv").write_text("".join(nodes))
    (folder / "classes.tsv").write_text("0\tchess\n1\trowing\n2\t=choir\n")
    return folder


def write_set(folder, graphs):
    """From each graph's class, size and edges."""
    starts = np.cumsum([1] + [size for _, size, _ in graphs])
    edges = [
        (start + a, start + b)
        for start, (*_, own) in zip(starts, graphs, strict=False)
        for edge in own
        for a, b in (edge, edge[::-1])
    ]
    (folder / "X_A.txt").write_text("".join(f"{a}, {b}\n" for a, b in edges))
    (folder / "X_graph_indicator.txt").write_text(
        "".join(f"{n}\n" * size for n, (_, size, _) in enumerate(graphs, 1))
    )
    (folder / "X_graph_labels.txt").write_text("".join(f"{label}\n" for label, *_ in graphs))
    return folder


@pytest.mark.parametrize("model", ["gcn", "gat", "monet", "mf", "deepwalk", "autoencoder", "ep"])
def test_each_finds_the_clubs(clubs, model):
    report = Study(clubs, model=model, dimension=8, labels=5, splits=1, device="cpu").evaluate()
    assert report["accuracy"] > 0.85
    assert report.get("link_auc", 1) > 0.65


def test_the_command_exports_and_classifies(clubs, tmp_path, capsys):
    vectors, classes = tmp_path / "v.npz", tmp_path / "p.csv"
    assert (
        main(
            [
                "represent",
                str(clubs),
                "--splits",
                "2",
                "-o",
                str(vectors),
                "--predictions",
                str(classes),
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["model"] == "gcn"
    assert np.load(vectors)["vectors"].shape == (120, 64)
    rows = list(csv.DictReader(classes.open(encoding="utf-8-sig")))
    assert [(row["class"], row["given"]) for row in rows[:4]] == [
        ("chess", ""),
        ("rowing", ""),
        ("'=choir", ""),
        ("chess", "chess"),
    ]
    assert main(["represent", str(clubs), "-o", str(clubs / "edges.tsv")]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_bare_edges_get_vectors_but_no_classes(tmp_path):
    (edges := tmp_path / "e.csv").write_bytes(b"\xef\xbb\xbfSource,Target\r\na,b\r\nb,c\r\n")
    study = Study(edges)
    assert (study.vectors()[0], study.evaluate()) == (["a", "b", "c"], {"model": "deepwalk"})
    with pytest.raises(InputError, match="gat needs two or more classes"):
        Study(edges, model="gat")


def test_factorisation_rebuilds_the_adjacency_matrix_as_far_as_it_can(tmp_path):
    (edges := tmp_path / "e.tsv").write_text("a\tb\nb\tc\nc\ta\n")
    vectors = Study(edges, model="mf").vectors()[1]
    np.testing.assert_allclose(vectors @ vectors.T, np.full((3, 3), 2 / 3), atol=1e-5)


def test_patchy_san_tells_rings_from_chains(tmp_path):
    graphs = [
        (kind, n, [(i, (i + 1) % n) for i in range(n - (kind == "chain"))])
        for n in range(4, 14)
        for kind in ("ring", "chain")
    ]
    assert Study(write_set(tmp_path, graphs), splits=2, device="cpu").evaluate()["accuracy"] > 0.9


def test_fields_do_not_depend_on_how_nodes_are_numbered(tmp_path):
    edges, new = [(0, 1), (1, 2), (2, 3), (2, 4), (4, 5), (5, 6)], [3, 6, 0, 5, 1, 2, 4]
    subjects = read_subjects(
        write_set(tmp_path, [(0, 7, edges), (1, 7, [(new[a], new[b]) for a, b in edges])])
    )
    (first, second), distances = receptive_fields(subjects)
    assert distances[0, 0, :8].tolist() == [0, 1, 1, 1, 2, 2, 3, -1]
    assert (np.where(first < 0, -1, np.array(new)[first] + 7) == second).all()


def test_a_bad_set_is_refused_with_its_line(tmp_path):
    write_set(tmp_path, [(0, 2, [(0, 1)]), (1, 2, [(0, 5)])])
    with pytest.raises(InputError, match=r"X_A.txt:3: expected 2 numbers from 1 to 4"):
        Study(tmp_path)


def test_an_unusual_header_of_edges_is_asked_about(clubs, tmp_path):
    (edges := tmp_path / "e.tsv").write_text("who\twhom\n" + (clubs / "edges.tsv").read_text())
    with pytest.raises(InputError, match="pass --header"):
        Study(edges)
    assert len(Study(edges, header=True).subjects.ids) == 120


def test_vectors_and_classes_cannot_share_a_file(clubs, tmp_path, capsys):
    output = str(tmp_path / "out.csv")
    assert main(["represent", str(clubs), "-o", output, "--predictions", output]) == 1
    assert "two outputs" in capsys.readouterr().err
