import io
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reasoning import kg
from reasoning.debate.config import DebateConfig
from reasoning.debate.fitting import _Negatives, lessons_for
from reasoning.debate.model import Debate
from reasoning.embedding.config import EmbeddingConfig
from reasoning.graph import Graph
from reasoning.walk.rollouts import sample
from vqa.commands.kg.main import main


@pytest.fixture(scope="module")
def folder(explainer):
    return explainer("r2d2")


@pytest.fixture(scope="module")
def debater(folder):
    return kg.load(folder, "cpu")


@pytest.fixture(scope="module")
def claims(towns):
    """What person 5 speaks, and what they do not."""
    [true] = [triple for triple in towns if triple[:2] == ("person 5", "speaks")]
    return true, (*true[:2], f"language {(int(true[2][-1]) + 1) % 6}")


def untrained(triples, **settings):
    torch.manual_seed(0)
    config = DebateConfig(dimension=8, embedding=EmbeddingConfig(dimension=8), **settings)
    return Debate(
        config, Graph.from_triples([tuple(map(str, triple)) for triple in triples])
    ).eval()


@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.integers(0, 1), st.integers(0, 5)), min_size=1, max_size=20
    ),
    st.booleans(),
)
def test_arguments_are_simple_paths_without_the_hidden_facts(triples, indirect):
    model = untrained(triples, indirect=indirect, exits=3)
    stored = model.facts.distinct()
    stored = stored[stored[:, 1] < model.num_relations]
    claims = np.column_stack([stored[:, :2], np.roll(stored[:, 2], 1)])
    actions = model.hear(claims, 3, sample, unsaid=stored[:, 2]).actions
    for (head, relation, tail), unsaid, turns in zip(
        claims.tolist(), stored[:, 2], actions, strict=True
    ):
        for facts in (model.terrain.facts(head, turn) for turn in turns):
            assert model.facts.contains(facts).all()
            assert len({head, *facts[:, 2]}) == len(facts) + 1
            assert tail not in facts[1:, 0]
            assert not {(head, relation, tail), (head, relation, unsaid)} & set(
                map(tuple, facts.tolist())
            )
            assert not (indirect and tail in facts[:1, 2])


def test_the_judge_never_sees_the_head():
    model = untrained(
        [("a", "r", "x"), ("b", "r", "x"), ("b", "s", "y"), ("x", "s", "z")], rounds=0
    )
    ids = {name: n for n, name in enumerate("axbyz")}
    triples = np.array([[ids[head], 1, ids["z"]] for head in "ab"])
    features = model.triple_features(triples)
    assert features[0].tolist() == pytest.approx(features[1].tolist(), abs=1e-6)
    terrain = model.terrain
    path = terrain.action(torch.tensor([0, 1, terrain.stay]), torch.tensor([ids[e] for e in "xzz"]))
    first, second = model.weigh(model.claims(triples), path.expand(2, 1, 3))
    assert first.item() == pytest.approx(second.item(), abs=1e-6)


@pytest.mark.parametrize("is_even", [False, True])
def test_false_triples_are_of_the_right_type_and_unknown(debater, is_even):
    facts = debater.trained.model.facts
    lessons, rest = lessons_for(facts, True)
    assert not set(map(tuple, lessons)) & set(map(tuple, rest))
    triples, unsaid = _Negatives(facts, lessons).beside(lessons, is_even, np.random.default_rng(0))
    false = triples[len(lessons) :]
    assert len(false) > 0.8 * len(lessons) and not facts.contains(false).any()
    assert facts.slots.fits(false[:, 1], false[:, 2]).diagonal().all()
    assert facts.contains(np.column_stack([triples[:, :2], unsaid])).all()


def test_the_verdict_is_the_sum_of_what_is_shown(debater, claims):
    for claim, truth in zip(claims, (True, False), strict=True):
        report = debater.debate(*claim).report()
        odds = report["prior"] + sum(argument["weight"] for argument in report["arguments"])
        assert report["verdict"] is truth
        assert report["probability"] == pytest.approx(1 / (1 + np.exp(-odds)))
        assert report["probability"] == pytest.approx(
            debater.predict(*claim)[0]["probability"], abs=1e-4
        )
        assert {argument["side"] for argument in report["arguments"]} == {"for", "against"}


def test_striking_and_adding_back(debater, claims):
    dispute = debater.debate(*claims[0])
    before, first = dispute.probability, dispute.arguments[0]
    dispute.strike(1)
    assert dispute.arguments[0]["struck"] and (dispute.probability < before) == (
        first["weight"] > 0
    )
    dispute.add(first["text"])
    assert dispute.probability == before


def test_another_round_keeps_the_earlier_ones(towns):
    dispute = kg.train(
        towns, model="r2d2", rounds=1, epochs=1, pretrained=False, device="cpu"
    ).debate("town 0", "lies in", "country 0")
    before = dispute.arguments
    assert dispute.another_round() > 0
    assert [a["text"] for a in dispute.arguments[: len(before)]] == [a["text"] for a in before]


def test_a_users_path_is_checked_against_the_graph(debater, claims):
    head = claims[0][0]
    _, relation, entity = next(
        t for t in debater.trained.dataset.graph.triples() if t[0] == head and t[1] != "speaks"
    )
    dispute = debater.debate(*claims[0])
    dispute.add(f"-{relation.upper()}-> {entity}")
    assert dispute.arguments[-1]["side"] == "yours"
    assert dispute.arguments[-1]["facts"] == [[head, relation, entity]]
    for path, message in [
        (f"{head} -lies in-> country 1", "has no fact person 5 -lies in-> country 1"),
        (f"person 6 -{relation}-> {entity}", "starts at the head"),
        (f"-{relation}-> {entity} <-{relation}- {head}", "visits no entity twice"),
        (f"-speaks-> {claims[0][2]}", "no argument for itself"),
        (f"-{relation}-> {entity}", "already"),
        ("-likes-> town 1", "knows no relation"),
        ("because I say so", "steps such as"),
        (" -a" * 5000, "at most 5,000 characters"),
    ]:
        with pytest.raises(kg.InputError, match=message):
            dispute.add(path)


def test_the_user_judges_before_the_judge(folder, claims, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("strike 99\nnonsense\nstrike 2\nmore\nfalse\n"))
    assert main(["debate", str(folder), *claims[0], "--interactive"]) == 0
    out, err = capsys.readouterr()
    blind, _, revealed = out.partition(": true (probability")
    assert "  2 struck" in blind and "+" not in blind
    assert revealed.endswith("The judge disagrees with you.\n")
    assert "there is no argument 99" in err


def test_json_stays_one_document(folder, claims, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("true\n"))
    assert main(["debate", str(folder), *claims[1], "--interactive", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["verdict"], report["your_verdict"]) == (False, True)


def test_what_cannot_be_debated(debater, model):
    with pytest.raises(kg.InputError, match="a complex model cannot debate"):
        model.debate("person 1", "speaks", "language 1")
    with pytest.raises(kg.InputError, match="whole triple"):
        debater.debate("person 1", "speaks", "?")
    lonely = kg.train([("a", "r", "b"), ("b", "r", "c")], model="r2d2", epochs=1, device="cpu")
    with pytest.raises(kg.InputError, match="'a' is in no other fact"):
        lonely.debate("a", "r", "b")
