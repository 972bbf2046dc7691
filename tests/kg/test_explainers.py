import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch

from reasoning import kg
from reasoning.kg.models import EXPLAINERS
from reasoning.rules.deeppath import path_rewards
from reasoning.walk import minerva
from vqa.commands.kg.main import main


@pytest.fixture(scope="module", params=EXPLAINERS)
def name(request):
    return request.param


def test_each_learns_the_towns(name, explainer):
    model = kg.load(explainer(name), "cpu")
    assert model.evaluate(side="tail")["mrr"] > 0.9
    assert model.classify()["accuracy"] > 0.85


def test_reasons_are_real_facts_that_lead_to_the_answer(name, explainer):
    model = kg.load(explainer(name), "cpu")
    dataset = model.trained.dataset
    stored, shown = set(dataset.graph.triples()), 0
    for head, relation, tail in dataset.held["test"][:12]:
        head, relation, tail = (
            model.entities.ids[head],
            model.relations.ids[relation],
            model.entities.ids[tail],
        )
        for query in (
            (head, relation, "?"),
            ("?", relation, tail),
            (head, relation, tail),
            (head, "?", tail),
        ):
            for fact in model.predict(*query, top_k=3):
                claim = [fact["head"], fact["relation"], fact["tail"]]
                for reason in fact["reasons"]:
                    shown += bool(reason["facts"])
                    assert set(map(tuple, reason["facts"])) <= stored
                    assert claim not in reason["facts"]
                    if reason["kind"] == "path":
                        assert {claim[0], claim[2]} <= {end for f in reason["facts"] for end in f}
    assert shown > 30


def test_the_commands_show_reasons(name, explainer, capsys):
    folder = str(explainer(name))
    assert main(["missing", folder, "--top-k", "3"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert all(row["why"] for row in rows)
    assert main(["predict", folder, "person 0", "speaks", "language 0"]) == 0
    first, *reasons = capsys.readouterr().out.splitlines()
    assert first.startswith("person 0\tspeaks\tlanguage 0") and reasons
    assert main(["predict", folder, "nobody at all", "speaks", "?"]) == 1
    assert "knows no entity 'nobody at all'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "triples",
    [[("a", "r", "b")], [("a", "r", "a")], [("a", "r", "b"), ("b", "r", "a"), ("c", "s", "d")]],
)
def test_the_least_of_graphs(name, triples):
    brief = {"epochs": 1} if name not in ("rules", "pra") else {}
    best = kg.train(triples, model=name, device="cpu", **brief).predict("a", "r", "?")[0]
    assert (best["tail"], best["known"]) == (triples[0][2], True)


def test_a_rule_is_named_with_its_facts(explainer):
    model = kg.load(explainer("rules"), "cpu")
    reasons = [
        r for n in range(20) for r in model.predict(f"person {n}", "speaks", "?")[0]["reasons"]
    ]
    assert all(reason["rule"].startswith("speaks(X, ") and reason["facts"] for reason in reasons)


def test_an_answer_that_nothing_leads_to_is_not_offered(explainer, capsys):
    assert main(["predict", str(explainer("pra")), "language 0", "lives in", "?"]) == 0
    out, err = capsys.readouterr()
    assert not out and "no rule or path gives an answer" in err


@pytest.fixture
def generations(tmp_path):
    """Only the year of birth says who knows whom."""
    rng = random.Random(0)
    years = {f"p{n}": rng.uniform(1000, 2000) for n in range(300)}
    pairs = [(a, b) for a in years for b in years if 25 < years[b] - years[a] < 29]
    (tmp_path / "train.txt").write_text("".join(f"{a}\ttaught\t{b}\n" for a, b in pairs))
    (tmp_path / "numeric_literals.csv").write_text(
        "who,what,value\n" + "".join(f"{p},born,{y}\n" for p, y in years.items())
    )
    return tmp_path


def test_kblrn_learns_from_numbers_and_beats_its_latent_part(generations):
    kg.train(generations, generations / "m", model="kblrn", dimension=8, hops=1, device="cpu")
    whole, latent = (kg.load(generations / part, "cpu") for part in ("m", "m/embedding"))
    assert whole.evaluate()["mrr"] > latent.evaluate()["mrr"] + 0.1
    assert any(
        fact["reasons"][0]["text"].startswith("born is ") for fact in whole.missing(top_k=20)
    )


def test_a_bad_number_is_refused_with_its_line(generations):
    with (generations / "numeric_literals.csv").open("a") as file:
        file.write('p1,born,"1,500"\n')
    with pytest.raises(kg.InputError, match=r"literals.csv:302: '1,500' is not a number"):
        kg.train(generations, model="kblrn")


def test_a_finished_embedding_is_reused_only_on_its_own_data(
    towns, towns_file, model_folder, model
):
    mix = kg.train(towns_file, model="mix", embedding=model_folder, device="cpu")
    np.testing.assert_array_equal(mix.vectors()[1], model.vectors()[1])
    with pytest.raises(kg.InputError, match="trained on other triples"):
        kg.train(towns[1:], model="mix", embedding=model_folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model rules --dimension 8", "unknown setting dimension for this rules model"),
        ("--model complex --hops 2", "unknown setting hops for this complex model"),
        ("--model pra --hops 9", "hops must be at most 4"),
        ("--model minerva --hops 99", "hops must be at most"),
        ("--model r2d2 --dimension 7", "dimension must be an even number"),
        ("--model rules --literals x.tsv", "only the kblrn model uses literals"),
    ],
)
def test_bad_settings(arguments, message, towns_file, tmp_path, capsys):
    assert main(["train", str(towns_file), "-o", str(tmp_path / "m"), *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "m").exists()


def test_what_needs_an_embedding_says_so(explainer):
    with pytest.raises(kg.InputError, match="a rules model has no embedding"):
        kg.load(explainer("rules")).neighbours("town 1")


def test_the_rules_command(towns_file, capsys):
    assert (
        main(["rules", str(towns_file), "--relation", "citizen of", "--hops", "2", "--json"]) == 0
    )
    rules = {rule["rule"]: rule for rule in json.loads(capsys.readouterr().out)}
    assert rules["citizen of(X, Y) <= lives in(X, A), lies in(A, Y)"]["support"] == 180
    assert main(["rules", str(towns_file), "--top-k", "1"]) == 0
    assert [" <= " in line for line in capsys.readouterr().out.splitlines()] == [False, True, True]


def test_minerva_resumes_to_the_same_weights(towns, tmp_path, monkeypatch):
    def train(folder, **more):
        return kg.train(
            towns, tmp_path / folder, model="minerva", epochs=1, device="cpu", **more
        ).trained.model

    whole, ends, calls = train("whole"), minerva.Minerva.ends, iter(range(7))

    def dying(model, *arguments):
        if model.training and next(calls, None) is None:
            raise KeyboardInterrupt
        return ends(model, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(minerva.Minerva, "ends", dying)
        train("killed")
    torch.testing.assert_close(train("killed", resume=True).state_dict(), whole.state_dict())


def test_deeppath_rewards_reaching_brevity_and_diversity():
    stay = 3
    walks = torch.tensor([[0, 1], [0, 1], [2, stay], [2, 2]])
    rewards = path_rewards(walks, torch.tensor([True, True, True, False]), torch.eye(4))
    assert rewards.tolist() == [pytest.approx([1 + 0.25 - 0.25, 1 + 0.25 - 0.25, 1 + 0.5, 0])]


@pytest.mark.parametrize(
    ("stored", "probability", "mrr"),
    [
        ("rules", 0.6934, 0.8648),
        ("pra", 0.7699, 0.8805),
        ("deeppath", 0.7572, 0.8574),
        ("gaifman", 0.7760, 0.9156),
        ("minerva", 0.6118, 0.8822),
        ("r2d2", 0.6173, 0.9056),
        ("kblrn", 0.8093, 0.8667),
        ("mix", 0.6851, 0.9028),
    ],
)
def test_a_stored_model_still_answers(stored, probability, mrr):
    model = kg.load(Path(__file__).parents[1] / "stored" / f"{stored}-format-3.safetensors", "cpu")
    best = model.predict("Ada Abe", "speaks", "?")[0]
    assert (best["tail"], best["probability"]) == ("German", pytest.approx(probability, abs=5e-3))
    assert best["reasons"] and model.evaluate()["mrr"] == pytest.approx(mrr, abs=0.03)
