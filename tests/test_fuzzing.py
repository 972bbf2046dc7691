"""Whatever is in a file, each reader gives a result or an InputError."""

import gzip
import io
import json
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reasoning import kg, recommend
from reasoning.errors import InputError
from reasoning.kg.clauses import read_clauses
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import read_dataset, read_whole
from reasoning.kg.literals import with_literals
from reasoning.kg.patterns import with_patterns
from reasoning.kg.reading import read_labels
from reasoning.recommend.reading import read_catalogue
from reasoning.represent.reading import read_subjects
from scene_graph.gqa import read_graphs
from scene_graph.photo import load_photo
from vqa.data.questions import read_questions
from vqa.text.name_lists import read_names

ROOT = Path(__file__).parents[1]
DATASET = read_whole([("a", "r", "b"), ("b", "s", "c")], Layout())
QUESTIONS = {
    "1": {
        "imageId": "court",
        "question": "Who?",
        "answer": "man",
        "types": {"structural": "query"},
        "entailed": ["2"],
    }
}
SET = {
    "X_A.txt": b"1, 2\n2, 1\n",
    "X_graph_indicator.txt": b"1\n1\n2\n",
    "X_graph_labels.txt": b"0\n1\n",
}


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["a", "r", "b"])
    book.save(content := io.BytesIO())
    return content.getvalue()


# From a name to its clean files, of which the first is damaged, and what reads that one's path.
READERS = {
    "table": ({"t.csv": b'head,relation,tail\na,r,"b c"\nb,s,c\n'}, lambda path: read_dataset(path, Layout()).train),
    "n-triples": ({"t.nt": b'<x:a> <x:r> <x:b> .\n_:b <x:r> "c"@en .\n'}, lambda path: read_dataset(path, Layout()).train),
    "turtle": ({"t.ttl": b'@prefix : <x:> .\n:a :r :b, [ :n 1.5 ] ; :d "2020-01-02"^^<http://www.w3.org/2001/XMLSchema#date> .\n'}, lambda path: read_dataset(path, Layout()).train),
    "compressed": ({"t.tsv.gz": gzip.compress(b"a\tr\tb\n", mtime=0)}, lambda path: read_dataset(path, Layout()).train),
    "spreadsheet": ({"t.xlsx": workbook()}, lambda path: read_dataset(path, Layout()).train),
    "entities": ({"t.csv": b"name,team,born\na,x,1990\nb,x,2020-01-02\n"}, lambda path: read_dataset(path, Layout()).train),
    "nodes and edges": ({"t.csv": b"_id,name,_start,_end,_type,label\n1,a,,,,\n,,1,2,r,1\n,,2,1,r,0\n"}, lambda path: read_dataset(path, Layout()).train),
    "readable names": ({"n.csv": b"id,type,name\na,t,Ann\n"}, read_labels),
    "labelled": ({"test_labelled.txt": b"a\tr\tb\t1\n", "train.txt": b"a\tr\tb\n"}, lambda path: read_dataset(path.parent, Layout()).held),
    "literals": ({"n.tsv": b"a\tsize\t1.5\nb\tsize\t-2e3\n"}, lambda path: with_literals(DATASET, path)),
    "patterns": ({"p.tsv": b"a\tnear\tb\nb\tnear\tc\n"}, lambda path: with_patterns(DATASET, path)),
    "rules": ({"r.txt": b"r(X, Y) <= s(X, A), r(A, Y)\n"}, lambda path: read_clauses(path, DATASET)),
    "baskets": ({"baskets.tsv": b"1\ta\t2\n1\tb\t1\n", "kg.txt": b"a\tr\tb\n"}, lambda path: read_catalogue(path.parent).shelf.traits),
    "nodes": ({"nodes.tsv": b"a\t1\tx y\nb\t2\ty\n", "edges.tsv": b"a\tb\n"}, lambda path: read_subjects(path.parent).adjacency),
    "graph set": (SET, lambda path: read_subjects(path.parent).adjacency),
    "graph set's nodes": ({"X_graph_indicator.txt": b""} | SET, lambda path: read_subjects(path.parent).adjacency),
    "scene graphs": ({"g.json": (ROOT / "examples/court.json").read_bytes()}, lambda path: list(read_graphs(path))),
    "questions": ({"q.json": json.dumps(QUESTIONS).encode()}, lambda path: list(read_questions(path))),
    "names": ({"l.txt": b"cat\ntabby cat\n"}, read_names),
    "photo": ({"p.jpg": (ROOT / "examples/cat.jpg").read_bytes()[:9000] + b"\xff\xd9"}, load_photo),
    "triples model": ({"m": (ROOT / "tests/stored/rules-format-3.safetensors").read_bytes()}, kg.load),
    "recommender": ({"m": (ROOT / "tests/stored/ease-recommender-format-3.safetensors").read_bytes()}, recommend.load),
}  # fmt: skip
PIECES = [
    *(bytes([byte]) for byte in b'\t\n\r ,;|"\\(){}[]<>:-.09\0\xff'),
    b"null",
    b"nan",
    b"1e999",
    b"\xef\xbb\xbf",
    "²".encode(),
    b"\\ud800",
    b"",
]
damages = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=4
)


@pytest.mark.parametrize("name", READERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(damages)
def test_a_damaged_file(name, tmp_path, damage):
    files, read = READERS[name]
    for file, content in files.items():
        (tmp_path / file).write_bytes(content)
    path = tmp_path / next(iter(files))
    assert read(path) is not None
    content = path.read_bytes()
    for share, length, piece in damage:
        place = int(share * min(len(content), 2000))
        content = content[:place] + piece + content[place + length :]
    path.write_bytes(content)
    with suppress(InputError):
        assert read(path) is not None
