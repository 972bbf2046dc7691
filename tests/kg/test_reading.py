import csv
import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import read_dataset
from reasoning.kg.reading import Records
from reasoning.kg.splitting import hold_out

CLEAN = [("007", "lives in", "São Paulo"), ("NA", "is", "null")]


def read(tmp_path, content, name="g.csv", **layout):
    (path := tmp_path / name).write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return list(Records(path, Layout(**layout)))


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("007\tlives in\tSão Paulo\nNA\tis\tnull", {}),
        ("007\tlives\xa0in\tSão\xa0Paulo\nNA\tis\tnull", {}),
        ("\ufeff007\tlives in\tSão Paulo\r\n\r\nNA\tis\tnull\r\n", {}),
        ("\n007, lives in, São Paulo \rNA,is,null,,\r,,\r", {}),
        ('"007"\t"lives in"\t"São Paulo"\n"NA"\t"is"\t"null"\n', {}),
        ("sep=;\nSubject;Predicate;Object\n007;lives in;São Paulo\nNA;is;null\n", {}),
        ("id,tail,head,relation,note\n1,São Paulo,007,lives in,\n2,null,NA,is,x\n", {}),
        ("who,how,where\n007,lives in,São Paulo\nNA,is,null\n", {"header": True}),
        ("a,b,c,d\nSão Paulo,1,007,lives in\nnull,2,NA,is\n", {"columns": ["C", "d", "a"]}),
        ("São Paulo|007|lives in\nnull|NA|is|x\n", {"columns": ["2", "3", "1"]}),
    ],
)
def test_files_as_people_save_them(tmp_path, content, layout):
    assert read(tmp_path, content, **layout) == CLEAN


def test_spaces_separate_only_where_nothing_else_does(tmp_path):
    assert read(tmp_path, "a  r b\n") == [("a", "r", "b")]
    assert read(tmp_path, '"Weird Al" Y\tr;s\tb, c\n') == [('"Weird Al" Y', "r;s", "b, c")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\nc\tr\n", r"g.csv:3: expected 3 columns, found 2"),
        ("a,r,b\nc,r,d,e\n", r"g.csv:2: expected 3 columns, found 4"),
        ("a,r,b\n,r,d\nc,r,\n", r"g.csv:2: a cell is empty here, as in most rows"),
        ('a,r,b\n"c,r,d\ne,r,f\n', r"g.csv:2: a quote is misplaced"),
        ("a,r,b,0.5\n", r"g.csv:1: .* choose with --columns"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (gzip.compress(b"a,r,b\n" * 99)[:-9], "damaged or cut short"),
        pytest.param(
            "é,r,b\n".encode() * 200_000 + b"\xe9,r,b\n", "g.csv:200001: not utf-8", id="mixed"
        ),
        pytest.param("x" * 200_000, "g.csv:1: over 100,000 characters", id="long"),
    ],
)
def test_a_bad_line_is_refused_by_its_number(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


NAMES = st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="\xa0"),
    min_size=1,
    max_size=6,
)


@given(
    st.lists(st.tuples(*[NAMES.filter(lambda name: name == name.strip())] * 3)),
    st.sampled_from(",;\t"),
)
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("head", "relation", "tail"), *rows])
    composed = [tuple(unicodedata.normalize("NFC", name) for name in row) for row in rows]
    assert list(Records(path, Layout())) == composed


def test_an_unusual_header_is_not_guessed_at(tmp_path, towns_file):
    (path := tmp_path / "g.tsv").write_text("who\thow\twhere\n" + towns_file.read_text())
    with pytest.raises(InputError, match=r"\('who', 'how', 'where'\).*--header"):
        read_dataset(path, Layout())
    assert [read_dataset(path, Layout(header=h)).sizes[1] for h in (True, False)] == [5, 6]


def test_ntriples(tmp_path):
    (path := tmp_path / "g.NT").write_text(
        "# a comment\n<urn:a> <urn:knows> _:b .\n"
        '<urn:a> <http://www.w3.org/2000/01/rdf-schema#label> "Ann"@en .\n'
        '<urn:a> <http://www.w3.org/2000/01/rdf-schema#label> "Anne"@fr .\n<urn:a> <urn:age> "3" .\n'
    )
    dataset = read_dataset(path, Layout())
    assert list(dataset.graph.triples()) == [("urn:a", "urn:knows", "_:b")]
    assert dataset.labels == {"urn:a": "Ann"}
    with pytest.raises(InputError, match=r"g.nt:2: not valid N-Triples"):
        read(tmp_path, "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> .\n", "g.nt")


def test_frames_graphs_and_rows(caplog):
    frame = pd.DataFrame(CLEAN)
    for data in (frame, frame.set_axis(["x", "y", "z"], axis=1), Graph.from_triples(CLEAN), CLEAN):
        assert list(Records(data, Layout())) == CLEAN
    assert next(iter(Records(pd.DataFrame({"o": [1], "p": ["r"], "s": [2]}), Layout()))) == (
        "2",
        "r",
        "1",
    )
    assert list(Records(pd.DataFrame([("a", "r", "b"), (None, "r", "b")]))) == [("a", "r", "b")]
    assert "left out 1 row with an empty cell, first at row 2" in caplog.text


def test_one_name_written_two_ways_is_one_entity(tmp_path):
    for kind in (float, np.float32, "Float64"):
        frame = pd.DataFrame({"h": [1, 2], "r": "r", "t": pd.Series([2, 1.5], dtype=kind)})
        assert list(Records(frame)) == [("1", "r", "2"), ("2", "r", "1.5")]
    rows, same = [("Zo\xeb", "r", "Zoe\u0308")], [("Zo\xeb", "r", "Zo\xeb")]
    for data in (rows, pd.DataFrame(rows), Graph.from_triples(rows)):
        assert list(Records(data)) == same
    assert read(tmp_path, ",".join(rows[0])) == same


@given(
    st.lists(
        st.tuples(st.integers(0, 25), st.integers(0, 5), st.integers(0, 25)),
        min_size=40,
        max_size=200,
    )
)
def test_a_split_loses_nothing_leaks_nothing_and_keeps_every_name_in_training(rows):
    train, held = hold_out(np.array(rows), 2)
    assert sorted(map(tuple, np.concatenate([train, *held]))) == sorted(rows)
    assert not set(map(tuple, train)) & set(map(tuple, np.concatenate(held)))
    assert set(train[:, ::2].flat) == {name for row in rows for name in row[::2]}
    assert set(train[:, 1]) == {row[1] for row in rows}


def test_duplicates_go_before_the_split(towns):
    dataset = read_dataset(towns * 2, Layout())
    assert [len(dataset.train), *map(len, dataset.held.values())] == [660, 36, 36]


def test_title_rows_above_a_header_are_skipped(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Who lives where in May\n\nObject ID,Subject ID,Predicate\nBonn,Ada,lives in\n"
    )
    assert list(Records(tmp_path / "t.csv", Layout())) == [("Ada", "lives in", "Bonn")]
