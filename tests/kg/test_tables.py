"""Tables as other programs export them."""

import bz2
import gzip
import logging
import lzma
import math
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning import kg, text
from reasoning.errors import InputError
from reasoning.kg.cells import Literals, as_literal, as_number
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import read_dataset, read_whole
from reasoning.kg.reading import Records, read_labels

FACTS = [(f"p{n}", r, f"{r[0]}{n % 25}") for n in range(30) for r in ("likes", "owns")]


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return save


def table(header, row, facts=FACTS):
    rows = (row.format(h=h, r=r, t=t, n=n) for n, (h, r, t) in enumerate(facts))
    return "\n".join([header, *rows]) + "\n"


def triples(data, **layout):
    return list(read_whole(data, Layout(**layout)).graph.triples())


@pytest.mark.parametrize(
    ("header", "row", "layout"),
    [
        ("Source,Target,Type,Id,Label,Weight", "{h},{t},Undirected,{n},{r},1.0", {}),
        ("Source,Target,Type,Label", "{h},{t},{r},1", {}),
        ("edge_id,from,to,type", "{n},{h},{t},{r}", {}),
        (":START_ID(Person),:END_ID,:TYPE", "{h},{t},{r}", {}),
        ("n.name,m.name,type(e)", "{h},{t},{r}", {"header": True}),
        ("node1,label,node2", "{h},{r},{t}", {}),
        ("source,subjectLabel,predicateLabel,objectLabel", "a book,{h},{r},{t}", {}),
        (",who,how,what", "{n},{h},{r},{t}", {"header": True}),
        (
            "Our data\nSaved:;today\nwhat;who;how",
            "{t};{h};{r}",
            {"columns": ["who", "how", "what"]},
        ),
        ("# who, how, what, and more", "{h}\t{r}\t{t}", {}),
        (",,,", ",{h},{r},{t}", {}),
        ("s,p,o", "{h},{r},{t}\ns,p,o", {}),
    ],
)
def test_exports(save, header, row, layout):
    assert triples(save(table(header, row)), **layout) == FACTS


@pytest.mark.parametrize(
    ("header", "row", "layout", "question"),
    [
        ("Source,Target,Type,Weight", "{h},{t},Directed,1", {}, "is the relation; choose with"),
        ("Source,Target,Type,Label", "{h},{t},{r},{r}", {}, "which of 'Type', 'Label' is the"),
        ("Source,Target,Weight", "{h},{t},1", {"header": True}, "is the relation"),
        ("a,b,c", "{h},{t},{r}", {"header": True}, "50 relations but 2 tails.*such as 1,3,2"),
        ("", "{r},{h},{t}", {}, "such as 2,1,3"),
        ("", "{h},{r},{t},1", {}, "choose with --columns"),
        ("id,a,b,c", "{n},{h},{r},{t}", {}, "a triple, or describes one entity"),
        ("s,p,o,checked", "{h},{r},{t},no", {}, "'checked' is 'no', which may mark a false"),
        ("s,p,o,label", "{h},{r},{t},{r}", {}, "may mark a false"),
        ("s,p,o", "{h},{r},{t}", {"columns": ["s", "s", "o"]}, "named twice"),
    ],
)
def test_a_guess_that_could_be_wrong_is_a_question(save, header, row, layout, question):
    with pytest.raises(InputError, match=question):
        triples(save(table(header, row)), **layout)


@given(st.permutations(["head", "relation", "tail", "note", "weight"]), st.sampled_from(",;\t|"))
def test_titled_columns_may_stand_in_any_order(tmp_path_factory, titles, separator):
    cells = {"head": "{h}", "relation": "{r}", "tail": "{t}", "note": "", "weight": "0"}
    path = tmp_path_factory.getbasetemp() / "ordered.csv"
    path.write_text(table(separator.join(titles), separator.join(map(cells.get, titles))))
    assert triples(path) == FACTS


def test_it_says_what_it_read_and_left_out(save, caplog):
    caplog.set_level(logging.INFO)
    path = save("to,from,type,note\nb,a,r,\n,a,r,\nc,a,r,x\n")
    assert triples(path) == [("a", "r", "b"), ("a", "r", "c")]
    assert caplog.messages == [
        f"{path}: head from 'from', relation from 'type', tail from 'to'; ignored 'note'",
        f"left out 1 row with an empty cell, first at {path}:3",
    ]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE"), ("1.0", "-1.0")])
def test_false_triples_are_neither_learned_nor_suggested(save, towns, yes, no):
    false = next(triple for triple in towns if triple[1] == "speaks")
    rows = [f"{','.join(triple)},{no if triple == false else yes}" for triple in towns]
    model = kg.train(save("\n".join(["head,relation,tail,label", *rows])), model="rules", hops=2)
    [verdict] = model.predict(*false)
    assert (verdict["probability"], verdict["known"]) == (0, False)
    offered = model.missing(top_k=999) + model.predict(*false[:2], "?")
    assert false not in [(fact["head"], fact["relation"], fact["tail"]) for fact in offered]


def test_enough_false_triples_are_held_out_to_classify(save):
    content = table("h,r,t,truth", "{h},{r},{t},1\n{t},{r},{h},0")
    content += table("", "{h},sees,{t},1")
    dataset = read_dataset(save(content), Layout())
    valid, test = (dataset.held[f"{split}_labelled"] for split in ("valid", "test"))
    assert valid[:, 3].tolist() == test[:, 3].tolist() == [1] * 6 + [0] * 6
    assert dataset.false.contains(test).tolist() == (test[:, 3] == 0).tolist()
    assert not set(map(tuple, valid)) & set(map(tuple, test))
    with pytest.raises(InputError, match=r"'p0', 'likes', 'l0'.* both true and false"):
        triples(save(content + "p0,likes,l0,0\n"))


def test_rows_of_nodes_give_names(save):
    path = save(
        "_id,_labels,name,title,_start,_end,_type\n1,:P,Ann,,,,\n2,:F,,Up,,,\n3,:X,,,,,\n,,,,1,2,saw\n"
    )
    dataset = read_whole(path, Layout())
    assert list(dataset.graph.triples()) == [("1", "saw", "2")]
    assert dataset.labels == {"1": "Ann", "2": "Up"}


@pytest.mark.parametrize(
    "content",
    ["Q1\tBonn\n", "id,type,name\nQ1,city,Bonn\n", "itemLabel,item\nBonn,Q1\n", "Label;Node ID\nBonn;Q1\n"],
)  # fmt: skip
def test_names(save, content):
    assert read_labels(save(content)) == {"Q1": "Bonn"}


def test_names_among_untitled_columns_are_a_question(save):
    with pytest.raises(InputError, match="a header row with the titles id, name"):
        read_labels(save("Q1,city,Bonn\n"))


def test_a_row_for_each_entity(save):
    content = "staff id,name,team,boss_id,room,pay,since\n7,Ann,Red,8,007,1.5,2020-01-01\n8,Bo,,8,012,2,\n"
    dataset = read_whole(save(content), Layout())
    assert list(dataset.graph.triples()) == [
        ("7", "team", "Red"),
        ("7", "boss_id", "8"),
        ("7", "room", "007"),
        ("8", "boss_id", "8"),
        ("8", "room", "012"),
    ]
    assert dataset.literals == [("7", "pay", 1.5), ("7", "since", 2020), ("8", "pay", 2)]
    assert dataset.labels == {"7": "Ann", "8": "Bo"}


def test_entities_under_an_unusual_title(save):
    rows = [(f"p{n}", f"t{n % 3}", f"c{n % 4}", 1950 + n) for n in range(30)]
    frame = pd.DataFrame(rows, columns=["who", "team", "city", "born"])
    expected = [(row[0], r, t) for row in rows for r, t in (("team", row[1]), ("city", row[2]))]
    assert triples(frame) == triples(save(frame.to_csv())) == expected
    narrow = save(frame.iloc[:, :3].to_csv(index=False))
    with pytest.raises(InputError, match="--columns ENTITY"):
        triples(narrow, header=True)
    assert triples(narrow, columns=["who"]) == expected
    dataset = kg.train(frame, model="kblrn", epochs=1).trained.dataset
    assert (dataset.attributes, dataset.graph.literals[0].tolist()) == (["born"], [1950])


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *((encoding, "Zoë São") for encoding in ("cp1252", "utf-16", "utf-16-le", "utf-32")),
        ("cp1252", "O’Neil"),
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1251", "Москва Иван Петров"),
        ("cp932", "東京 山田太郎"),
    ],
)
def test_encodings(save, monkeypatch, encoding, name):
    monkeypatch.setattr(text, "_BLOCK", 256)  # so that the name comes after several plain blocks
    facts = [*FACTS, (name, "likes", "p0")]
    assert triples(save(table("s,p,o", "{h},{r},{t}", facts).encode(encoding))) == facts


@given(st.text("aé\u0308東\r\n", max_size=30), st.integers(1, 9))
def test_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, content, size):
    (path := tmp_path_factory.getbasetemp() / "lines").write_bytes(f"é{content}".encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK", size)
        assert "".join(text.read_lines(path)).splitlines() == text.tidy(f"é{content}").splitlines()


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_alone_and_in_a_folder(save, suffix, packer):
    path = save(packer.compress(table("", "{h}\t{r}\t{t}").encode()), f"train.tsv.{suffix}")
    assert triples(path) == triples(path.parent) == FACTS


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "train.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Facts")
    rows = [["Title"], ["Subject", "Predicate", "Object"], [7, "is", "007"], [None, "on", datetime(2020, 1, 2)], [1.5, "is", "#N/A"]]  # fmt: skip
    for row in rows:
        sheet.append([None, *row])
    sheet.merge_cells("B3:B4")
    book.save(path)
    assert triples(path) == triples(tmp_path) == [("7", "is", "007"), ("7", "on", "2020-01-02")]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="which of the sheets 'Facts', 'Facts Copy'"):
        triples(path)


def test_turtle(save):
    content = """@prefix : <http://e.org/> . @prefix x: <http://www.w3.org/2001/XMLSchema#> .
    :ann :knows :bo, [] ; :age 31 ; :born "1990-01-01"^^x:date ; :phone "555" .
    :bo <http://www.w3.org/2000/01/rdf-schema#label> "Bö"@de, "Bob"@en-GB, "Beau"@fr ."""
    path = save(gzip.compress(content.encode("utf-8-sig")), "g.ttl.gz")
    records, e = Records(path), "http://e.org/"
    assert list(records) == [(f"{e}ann", f"{e}knows", f"{e}bo"), (f"{e}ann", f"{e}knows", "_:[1]")]
    assert records.extras.literals == [(f"{e}ann", f"{e}age", 31), (f"{e}ann", f"{e}born", 1990)]
    [fact] = kg.train(path, model="rules").predict("Ann", "knows", "Bob")
    assert fact["known"]


def test_numbers_and_dates():
    cells = "1,5", "0,125", "1.234,5", "1,234.5", "1 234 567", "(2)", "−3", "4-"
    assert list(map(as_number, cells)) == [1.5, 0.125, 1234.5, 1234.5, 1234567, -2, -3, -4]
    assert as_literal("2020-07-02T10:00:00Z") == as_literal("2.7.2020") == 2020.5
    assert all(
        math.isnan(as_literal(cell)) for cell in ("1,234", "01/02/2024", "inf", "2020-13-01")
    )
    literals = Literals()
    assert literals.read("1.234", "line 1") == 1.234
    with pytest.raises(InputError, match=r"line 2: beside '1,5', '1.234' could be either"):
        literals.read("1,5", "line 2")
