import numpy as np
import pytest
import torch

from reasoning import kg
from reasoning.embedding.batches import Batches
from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.models import MODELS
from reasoning.embedding.softmax import CrossEntropy
from reasoning.graph import Graph

GRAPH = Graph.from_triples([("a", "r", "b"), ("b", "s", "c"), ("c", "r", "d")])
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def make(name, **settings):
    torch.manual_seed(0)
    config = EmbeddingConfig(name, dimension=4, initial_scale=0.3, **settings)
    return MODELS[name](config, GRAPH).initialise().eval().requires_grad_(False)


def poincare_distance(h, r, t):
    def lift(v):
        return v / v.norm() * (v.norm() / 2).tanh()

    x, y, z = lift(r[4:]), lift(h[:4] * r[:4]), lift(t[:4])
    moved = ((1 + 2 * x @ y + y @ y) * x + (1 - x @ x) * y) / (1 + 2 * x @ y + (x @ x) * (y @ y))
    return (1 + 2 * (moved - z).square().sum() / (1 - moved @ moved) / (1 - z @ z)).acosh()


def as_complex(v):
    return torch.complex(v[:2], v[2:])


FORMULAS = {
    "distmult": lambda h, r, t: (h * r * t).sum(),
    "cp": lambda h, r, t: (h[:2] * r * t[2:]).sum(),
    "complex": lambda h, r, t: (as_complex(h) * as_complex(r) * as_complex(t).conj()).sum().real,
    "hole": lambda h, r, t: (
        sum(r[k] * h[i] * t[(i + k) % 4] for i in range(4) for k in range(4)) / 2
    ),
    "rescal": lambda h, r, t: h @ r.view(4, 4) @ t / 2,
    "transe": lambda h, r, t: -(h + r - t).norm(),
    "murp": lambda h, r, t: h[4] + t[4] - poincare_distance(h, r, t) ** 2,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name):
    model = make(name)
    expected = FORMULAS[name](
        model.entities.weight[0], model.relations.weight[1], model.entities.weight[2]
    )
    assert model.triple_scores(*torch.tensor([[0], [1], [2]])).item() == pytest.approx(
        expected.item(), abs=1e-5
    )


def test_transe_in_the_1_norm():
    model = make("transe", norm=1)
    h, t, r = *model.entities.weight[:2], model.relations.weight[0]
    assert model.scores(*torch.tensor([[0], [0]]))[0, 1] == pytest.approx(-(h + r - t).abs().sum())


def test_the_command_offers_every_model():
    assert EmbeddingConfig.__dataclass_fields__["model"].metadata["choices"] == list(MODELS)


@pytest.mark.parametrize("reciprocal", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_scoring_many_at_once_is_scoring_each(name, reciprocal):
    model = make(name, reciprocal=reciprocal)
    entity, relation, answer = torch.cartesian_prod(*[torch.arange(4)] * 3).T
    each = model.triple_scores(entity, relation, answer).view(4, 4, 4)
    torch.testing.assert_close(model.scores(entity[::4], relation[::4]).view(4, 4, 4), each)
    by_relation = model.relation_scores(model.vectors()[:2], model.vectors()[2:])
    torch.testing.assert_close(by_relation[1, :2], each[1, :2, 3])
    assert torch.allclose(each[:, :2], each[:, 2:].transpose(0, 2)) != reciprocal


def test_the_written_gradient_is_autograds():
    torch.manual_seed(0)
    inputs = [torch.randn(n, 6, requires_grad=True) for n in (3, 9)]
    owner, answer = torch.tensor([[0, 0, 1, 2, 2], [1, 4, 4, 8, 8]])
    ours = 3 * CrossEntropy.apply(*inputs, owner, answer, torch.empty(6, 9))
    theirs = -3 * (inputs[0] @ inputs[1].T).log_softmax(dim=1)[owner, answer].sum()
    torch.testing.assert_close(
        *((loss, torch.autograd.grad(loss, inputs)) for loss in (ours, theirs))
    )


def test_an_epoch_holds_each_triple_once_each_way():
    triples = np.array([[0, 0, tail] for tail in range(100)] + [[5, 1, 6]])
    batches = Batches(facts := FactIndex(triples, 100, 2), 16, 32, 0)
    seen = []
    for step in range(batches.steps_per_epoch, 2 * batches.steps_per_epoch):
        entity, relation, owner, answer = batches[step]
        seen += zip(entity[owner], relation[owner], answer, strict=True)
    assert sorted(seen) == list(map(tuple, facts[:]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", MODELS)
def test_each_model_learns_a_graph_it_never_met_and_reloads(name, device, towns, tmp_path):
    report = kg.train(towns, tmp_path, model=name, device=device).evaluate(side="tail")
    assert report["mrr"] > 0.7  # guessing among the right type gives 0.36
    assert kg.load(tmp_path, "cpu").evaluate(side="tail")["mrr"] == pytest.approx(
        report["mrr"], abs=0.02
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"negatives": "local", "loss": "softmax"},
        {"negatives": "local", "loss": "margin", "model": "transe", "reciprocal": False},
        {"negatives": "closed", "loss": "logistic"},
        {"negatives": "typed", "loss": "logistic"},
        {"reciprocal": False, "n3": 0, "l2": 0.01},
    ],
    ids=str,
)
def test_each_way_of_training_learns(settings, towns):
    model = kg.train(towns, dimension=32, samples=64, **settings)
    assert model.evaluate(side="tail")["hits@3"] > 0.7


def test_a_large_graph_takes_sparse_steps_and_learns(towns):
    model = kg.train(towns, dimension=32, negatives="local", samples=12, batch_size=12, epochs=8)
    assert model.trained.model.entities.sparse
    assert model.evaluate(side="tail")["mrr"] > 0.7


@pytest.mark.parametrize("name", ["complex", "distmult"])
def test_relations_can_start_as_likeness(name):
    config = EmbeddingConfig(name, dimension=4, start_alike=True)
    model, vector = MODELS[name](config, GRAPH).initialise(), torch.tensor([[1.0, 2, 3, 4]])
    moved = model.query(vector, model.relations.weight[:1])
    torch.testing.assert_close(moved, vector, atol=0.05, rtol=0)
