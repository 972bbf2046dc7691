"""Rules and text patterns beside the triples."""

import pytest

from reasoning import kg
from reasoning.kg.clauses import mine_clauses, read_clauses
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import read_whole


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


@pytest.fixture
def untold(towns, tmp_path):
    """Citizenship is known only of one person, and everyone resides in their own country."""
    citizens = [(f"person {n}", "citizen of", f"state {n // 9}") for n in range(180)]
    residents = [(head, "resides in", tail) for head, _, tail in citizens]
    visits = [(head, "visited", f"state {n % 20}") for n, (head, _, _) in enumerate(citizens)]
    write(
        tmp_path / "train.txt",
        [triple for triple in towns if triple[1] != "citizen of"]
        + residents
        + visits
        + citizens[:1],
    )
    write(tmp_path / "valid.txt", citizens[1:30])
    write(tmp_path / "test.txt", citizens[30:])
    return tmp_path


def tail_mrr(data, **options):
    return kg.train(data, dimension=32, device="cpu", **options).evaluate(side="tail")["mrr"]


def test_a_rule_stands_in_for_missing_triples(untold):
    (untold / "rules").write_text("# from the law\n\ncitizen of(X, Y) <= resides in(X, Y)\n")
    assert tail_mrr(untold, rules=untold / "rules") > max(0.85, tail_mrr(untold) + 0.1)


@pytest.mark.parametrize(
    "text",
    [
        "citizen of(X, Y) <= lives in(X, A), lies in(A, Y)",
        "\ufeffCitizen of( ?p,?c ) :- lives in(?p, ?t) and lies in(?t, ?c).\r\n",
    ],
)
def test_rules_as_people_write_them(towns, tmp_path, text):
    (tmp_path / "rules").write_bytes(text.encode())
    [clause] = read_clauses(tmp_path / "rules", read_whole(towns, Layout()))
    assert clause.atoms == [(0, 2, 1), (0, 1, 2), (2, 0, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaks(X, Y)", "rules:1: a rule is one atom"),
        ("speaks(X, Y) <= likes(X, Y)", "knows no relation 'likes'"),
        ('speaks(X, "German") <= lives in(X, Y)', "no constants"),
        ("speaks(X, German) <= lives in(X, German)", "'German' is no variable"),
        ("speaks(X, Y) <= lives in(X, A)", "must be in the body"),
        ("# none", "no rules"),
    ],
)
def test_bad_rules(towns, tmp_path, text, message):
    (tmp_path / "rules").write_text(text)
    with pytest.raises(kg.InputError, match=message):
        kg.train(towns, rules=tmp_path / "rules")


def test_mined_rules_are_clauses_too(towns):
    assert [(0, 2, 2), (0, 1, 1), (1, 0, 2)] in [
        clause.atoms for clause in mine_clauses(read_whole(towns, Layout()))
    ]


def test_phrases_predict_the_schema_but_are_not_offered_as_missing(towns, tmp_path):
    born = [(f"person {n}", "born in", f"town {n * 7 % 12}") for n in range(180)]
    write(tmp_path / "train.txt", towns + born[:100])
    write(tmp_path / "valid.txt", born[100:120])
    write(tmp_path / "test.txt", born[120:])
    phrases = write(
        tmp_path / "text.tsv",
        [(head, "A  native of", tail) for head, _, tail in born] + [("nobody", "likes", "town 1")],
    )
    model = kg.train(tmp_path, model="rules", hops=1, patterns=phrases)
    assert model.evaluate(side="tail")["mrr"] == 1
    assert (
        model.predict("person 150", "born in", "?")[0]["reasons"][0]["rule"]
        == "born in(X, Y) <= text: a native of(X, Y)"
    )
    assert not any(fact["relation"].startswith("text") for fact in model.missing(top_k=500))
    assert tail_mrr(tmp_path, patterns=phrases) > tail_mrr(tmp_path) + 0.3
