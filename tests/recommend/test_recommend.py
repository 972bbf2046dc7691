import functools
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from reasoning import recommend
from reasoning.recommend.baselines import ease_fits
from reasoning.recommend.protocol import TEST, Quiz, measure, quiz
from reasoning.recommend.reading import read_catalogue
from reasoning.recommend.recommender import METHODS
from reasoning.recommend.rescom import projections
from vqa.commands.kg.main import main

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Each configuration is from one of ten series, and a part's series is one of its facts."""
    folder, rng = tmp_path_factory.mktemp("parts"), random.Random(0)
    rows = [
        f"c{n}\tpart {n % 10}-{k}\t{rng.randint(1, 3)}\n"
        for n in range(300)
        for k in rng.sample(range(10), 4)
    ]
    (folder / "baskets.tsv").write_text("".join(rows))
    facts = [
        f"part {s}-{k}\tseries\tS{s}\npart {s}-{k}\tcolour\tC{rng.randrange(4)}\n"
        for s in range(10)
        for k in range(11)
    ]
    (folder / "kg.txt").write_text("".join(facts))
    (folder / "items.txt").write_text("part 3-10\n")
    return folder


@pytest.fixture(scope="module")
def trained(parts, tmp_path_factory):
    @functools.cache
    def folder_of(model, **more):
        recommend.train(
            parts,
            folder := tmp_path_factory.mktemp(model),
            model=model,
            dimension=16,
            device="cpu",
            **more,
        )
        return folder

    return folder_of


@pytest.mark.parametrize(
    ("model", "more"),
    [*((name, {}) for name in METHODS if name != "popularity"), ("nectr", {"encoder": "gnn"})],
)
def test_each_completes_a_series(trained, model, more):
    recommender = recommend.load(trained(model, **more))
    assert recommender.evaluate()["hits@10"] > 0.8
    found = [row["item"] for row in recommender.suggest(["part 3-1", "part 3-2"], 5)]
    assert all(item.startswith("part 3-") for item in found) and not {"part 3-1", "part 3-2"} & set(
        found
    )


@pytest.mark.parametrize(
    ("model", "is_informed"),
    [("blend", True), ("rescom", True), ("nectr", True), ("overlap", True), ("ease", False)],
)
def test_a_cold_start_needs_facts(trained, model, is_informed):
    report = recommend.load(trained(model, cold_start=True)).evaluate()
    assert report["cold_start"] and report["candidates"] == 20
    assert (report["mrr"] > 0.5) == is_informed


def test_an_item_in_no_basket_is_suggested_by_its_facts(trained):
    found = {
        row["item"]: row
        for row in recommend.load(trained("blend")).suggest(["part 3-1", "part 3-2"], 10)
    }
    assert found["part 3-10"]["support"][0]["baskets"] == 0
    assert found["part 3-10"]["support"][0]["facts"][0] == "both -series-> S3"


def test_figures_by_hand():
    shown, hidden = (
        csr_array(np.array([row], np.float32)) for row in ([1] + [0] * 9, [0, 0, 1, 0, 1] + [0] * 5)
    )
    scores = np.array([[9, 1, 8, 7, 5, 5, 0, 0, 0, 0]], np.float32)
    figures = measure(lambda _: scores, Quiz(shown, hidden, np.arange(10)))
    assert figures == {
        "mrr": (1 + 1 / 2.5) / 2,
        "mr": 1.75,
        "hits@1": 0.5,
        "hits@3": 1,
        "hits@5": 1,
        "hits@10": 1,
        "hits@10%": 0.5,
    }


@given(st.lists(st.lists(st.booleans(), min_size=7, max_size=7), min_size=1, max_size=6))
def test_half_of_each_basket_is_hidden(rows):
    baskets = np.array(rows, np.float32)
    shown, hidden, _ = quiz(csr_array(baskets), np.zeros(7, int), TEST, 0)
    asked = baskets[baskets.sum(axis=1) > 1]
    assert ((shown + hidden).toarray() == asked).all()
    assert (hidden.sum(axis=1) == asked.sum(axis=1) // 2).all()


def test_ease_is_a_ridge_regression_on_the_other_items():
    baskets = (np.random.default_rng(0).random((30, 5)) < 0.5).astype(np.float32)
    [weights] = ease_fits(csr_array(baskets), torch.device("cpu"), [3])
    first, others = baskets[:, weights["items"][0]], baskets[:, weights["items"][1:]]
    expected = np.linalg.solve(others.T @ others + 3 * np.eye(4), others.T @ first)
    assert weights["table"][:, 0] == pytest.approx([0, *expected], abs=1e-5)


def test_the_projection_is_the_papers_and_survives_a_singular_system():
    basis = np.random.default_rng(0).normal(size=(12, 3))
    expected = basis @ np.linalg.inv(basis.T @ basis) @ basis.T
    for columns in (basis, np.column_stack([basis, 1e-9 * basis[::-1, 0], 0 * basis[:, 0]])):
        weights = list(projections(columns))[1]
        np.testing.assert_allclose(weights["left"] @ weights["right"].T, expected, atol=1e-4)


def test_the_commands(parts, tmp_path, capsys):
    def run(*arguments):
        assert main(["recommend", *map(str, arguments)]) == 0
        return capsys.readouterr()

    run("train", parts, "--model", "ease", "-o", tmp_path)
    report = json.loads(run("eval", tmp_path, parts, "--json").out)
    assert (report["baskets"], report["ranks"]) == (30, 60)
    assert report == json.loads(run("eval", tmp_path, "--json").out)
    assert json.loads(run("eval", tmp_path, "--cold-start", "--json").out)["cold_start"]
    out, err = run("suggest", tmp_path, "PART 3-1", "flux capacitor", "--top-k", "1")
    assert (
        out.startswith("part 3-")
        and "\n  with part 3-1: together in " in out
        and "both -series-> S3" in out
    )
    assert "flux capacitor" in err
    popular = [row["score"] for row in json.loads(run("suggest", tmp_path, "--json").out)]
    assert popular == sorted(popular, reverse=True) and popular[0] > 10


def test_a_refitted_model_uses_every_basket(parts):
    recommender = recommend.train(parts, model="popularity", refit=True)
    assert sum(row["score"] for row in recommender.suggest([], 1000)) == 1200
    with pytest.raises(recommend.InputError, match="no test basket"):
        recommender.evaluate()


@pytest.mark.parametrize(
    "text",
    [
        "a\tx\nb\ty\t2\na\ty\n",
        "\ufeffBasket ID,Item,Count\r\na,x,1\r\n\r\nb,y,2\r\na,y,1\r\na,y,1\r\nb,z,0\r\n",
        "Orders of May\nsku;note;order\nx;;a\ny;late;b\ny;;a",
    ],
)
def test_baskets_as_people_save_them(text, tmp_path):
    (tmp_path / "Baskets.CSV").write_bytes(text.encode())
    assert read_catalogue(tmp_path).shelf.baskets.toarray().tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no baskets"),
        ("a\tx\nb\n", "tsv:2: expected 2 columns, found 1"),
        ("a\tx\t1\nb\ty\tfew\n", "tsv:2: 'few' is not a count"),
        (
            "order,product,sku\n1,x,y\n",
            "which of 'product', 'sku' is the item; choose with --columns",
        ),
        ("order,invoice,item\n1,2,y\n", "which of 'order', 'invoice' is the basket"),
        ("order,item,text,qty\n1,10,x,1\n1,20,y,1\n2,10,x,1\n", "is the item"),
        ("Auftrag,Teil\n" + "1,x\n1,y\n" * 20, "pass --header"),
        ("Auftrag,Product\n1,x\n", "pass --header"),
    ],
)
def test_bad_baskets(text, message, tmp_path):
    (tmp_path / "baskets.tsv").write_text(text)
    with pytest.raises(recommend.InputError, match=message):
        recommend.train(tmp_path)


@pytest.mark.parametrize(
    ("header", "row", "layout"),
    [
        ("Sales,Order No.,Item,Material,Qty", "us,{order},{line}0,{item},1", {}),
        ("order_id,item,sku", "{order},{line},{item}", {}),
        ("CustomerID,productId,orderId", "ann,{item},{order}", {}),
        ("Article name,Receipt #", "{item},{order}", {}),
        ("session_id:token,item_id:token,rating:float", "{order},{item},0", {}),
        ("client,part", "{order},{item}", {}),
        ("Invoice,StockCode,Description,Quantity,Price", '{order},{item},a thing,"1,000",0', {}),
        ("Teil,Auftrag,Preis", "{item},{order},0", {"columns": ["Auftrag", "Teil"]}),
        ("Product,Auftrag", "{item},{order}", {"header": True}),
    ],
)
def test_shops_exports(header, row, layout, tmp_path):
    pairs = [("a", "x", 1), ("a", "y", 2), ("b", "y", 1), ("c", "z", 1), ("c", "x", 2)]
    lines = [row.format(order=order, item=item, line=line) for order, item, line in pairs]
    (tmp_path / "baskets.csv").write_text("\n".join([header, *lines]))
    shelf, baskets, *_ = recommend.train(tmp_path, model="popularity", **layout).fitted.catalogue
    assert (baskets.labels, shelf.facts.node_vocabulary.labels) == (list("abc"), list("xyz"))
    assert shelf.baskets.toarray().tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


def test_returns_are_taken_off_and_reported(tmp_path, caplog):
    (tmp_path / "baskets.csv").write_text(
        "order,item,qty\na,w,1\na,x,2\na,x,-1\na,w,(1)\ncredit,x,-1\nb,y,1\n"
    )
    shelf, baskets, *_ = read_catalogue(tmp_path)
    assert (baskets.labels, shelf.facts.node_vocabulary.labels) == (["a", "b"], ["x", "y"])
    assert shelf.baskets.toarray().tolist() == [[1, 0], [0, 1]]
    assert "3 of its rows had a count below 0" in caplog.text


@pytest.mark.parametrize(
    "text", ["big lid\nPan, 20 cm\npot\n", 'price,Item ID\n1,big lid\n2,"Pan, 20 cm"\n3,pot\n']
)
def test_new_items_as_a_list_or_a_table(text, tmp_path):
    (tmp_path / "baskets.tsv").write_text("a\tx\n")
    (tmp_path / "items.csv").write_text(text)
    items = read_catalogue(tmp_path).shelf.facts.node_vocabulary.labels
    assert items == ["x", "big lid", "Pan, 20 cm", "pot"]


def test_commas_in_a_list_of_items_are_part_of_the_names(tmp_path):
    (tmp_path / "baskets.tsv").write_text("a\tx\n")
    (tmp_path / "items.txt").write_text("Part, large\nPart, small\n")
    items = read_catalogue(tmp_path).shelf.facts.node_vocabulary.labels
    assert items == ["x", "Part, large", "Part, small"]


def test_suggestions_replace_only_suggestions(parts, trained, tmp_path, capsys):
    def status(output):
        return main(["recommend", "suggest", str(trained("ease")), "part 3-1", "-o", str(output)])

    assert [status(tmp_path / "out.tsv"), status(tmp_path / "out.tsv")] == [0, 0]
    before = (parts / "baskets.tsv").read_bytes()
    assert status(parts / "baskets.tsv") == 1 and (parts / "baskets.tsv").read_bytes() == before
    assert "data that the model was trained on" in capsys.readouterr().err


@pytest.mark.parametrize("model", METHODS)
def test_one_basket_and_no_facts(model, tmp_path):
    (tmp_path / "baskets.tsv").write_text("a\tx\na\ty\n")
    assert [
        row["item"] for row in recommend.train(tmp_path, model=model, dimension=4).suggest("x")
    ] == ["y"]


@pytest.mark.parametrize(
    ("model", "item", "score"),
    [
        ("blend", "power supply", 12.8379),
        ("nectr", "cable", 3.9524),
        ("rescom", "cable", 0.0898),
        ("ease", "cable", 0.1153),
        ("overlap", "panel", 0.75),
    ],
)
def test_a_stored_recommender_still_suggests(model, item, score):
    best = recommend.load(STORED / f"{model}-recommender-format-3.safetensors").suggest(
        ["Kestrel controller"]
    )[0]
    assert (best["item"], best["score"]) == (f"Kestrel {item}", pytest.approx(score, abs=1e-3))


def test_a_killed_run_is_simply_run_again_and_a_finished_one_is_kept(parts, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("reasoning.recommend.recommender._fit", lambda *_: 1 / 0)
        recommend.train(parts, tmp_path)
    with pytest.raises(recommend.InputError, match="training has not finished"):
        recommend.load(tmp_path)
    recommend.train(parts, tmp_path, model="popularity")
    with pytest.raises(recommend.InputError, match="holds a model already"):
        recommend.train(parts, tmp_path, model="ease")
    assert recommend.load(tmp_path).fitted.config.model == "popularity"
