import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reasoning.embedding import scorer
from reasoning.embedding.facts import UNSEEN, FactIndex
from reasoning.embedding.negatives import sample_negatives
from reasoning.embedding.ranking import rank_side
from reasoning.errors import InputError


class Table(torch.nn.Module):
    """Scores looked up in a [heads, relations, tails] table."""

    floats_per_score = effort = 1
    device = torch.device("cpu")

    def __init__(self, table):
        super().__init__()
        self.num_entities, self.num_relations, _ = table.shape
        self.table = torch.nn.Parameter(torch.cat([table, table.transpose(0, 2)], dim=1))

    def scores(self, entity, relation, candidates=None):
        return self.table[entity, relation]

    def triple_scores(self, entity, relation, answer):
        return self.table[entity, relation, answer]


def test_ranks_by_hand():
    model = Table(torch.tensor([[[1.0, 3, 3, 9]], [[0, 4, 0, 0]], [[0] * 4], [[0] * 4]]))
    test = np.array([[0, 0, 1], [UNSEEN, 0, 1]])
    known = FactIndex(np.vstack([test, [[0, 0, 3], [0, 0, 3]]]), 4, 1)
    filtered, raw = (tally.figures() for tally in rank_side(model, test, known, "tail"))
    assert (filtered["mrr"], filtered["mr"]) == pytest.approx((1 / 1.5 / 2, (1.5 + 5) / 2))
    assert (filtered["hits@1"], filtered["hits@10"], raw["mr"]) == (0, 0.5, (2.5 + 5) / 2)
    assert rank_side(model, test[:1], known, "head")[0].figures()["mr"] == 2


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_every_side_agrees_with_brute_force_at_any_batch_size(seed, size):
    rng = np.random.default_rng(seed)
    table, facts = rng.integers(3, size=(7, 3, 7)), rng.integers([7, 3, 7], size=(30, 3))
    model, true = Table(torch.tensor(table).float()), set(map(tuple, facts))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorer, "_TRIPLES", size)
        for column, side in enumerate(("head", "relation", "tail")):
            expected = []
            for triple in map(tuple, facts):
                rivals = {
                    (*triple[:column], n, *triple[column + 1 :]) for n in range(table.shape[column])
                }
                expected.append(
                    1 + sum((np.sign(table[r] - table[triple]) + 1) / 2 for r in rivals - true)
                )
            tally, _ = rank_side(model, facts, FactIndex(facts, 7, 3), side)
            assert tally.figures()["mrr"] == pytest.approx(np.mean(1 / np.array(expected)))


def test_nan_is_an_error():
    triples = np.array([[0, 0, 1]])
    with pytest.raises(InputError, match="NaN"):
        rank_side(
            Table(torch.full((2, 1, 2), torch.nan)), triples, FactIndex(triples, 2, 1), "tail"
        )


def test_agrees_with_pykeen():
    evaluation = pytest.importorskip("pykeen.evaluation")
    from pykeen.models import FixedModel
    from pykeen.triples import KGInfo

    rng = np.random.default_rng(0)
    table = torch.tensor(rng.integers(20, size=(40, 3, 40))).float()
    facts = rng.permutation(np.unique(rng.integers([40, 3, 40], size=(900, 3)), axis=0))
    theirs = FixedModel(triples_factory=KGInfo(40, 3, False))
    theirs._generate_fake_scores = lambda h, r, t: table[h, r, t]
    expected = evaluation.RankBasedEvaluator().evaluate(
        theirs, torch.tensor(facts[:200]), batch_size=64, use_tqdm=False,
        additional_filter_triples=[torch.tensor(facts[200:])],
    )  # fmt: skip
    for side in ("head", "tail"):
        ours = rank_side(Table(table), facts[:200], FactIndex(facts, 40, 3), side)[0]
        for name, figure in ours.figures().items():
            assert figure == pytest.approx(
                expected.get_metric(f"{side}.realistic.{name}"), rel=1e-5
            )


@given(st.integers(0, 10_000), st.sampled_from(["local", "closed", "typed"]))
def test_negatives_are_exactly_what_each_assumption_calls_false(seed, assumption):
    rng = np.random.default_rng(seed)
    triples = rng.integers([12, 2, 12], size=(25, 3))
    facts = FactIndex(triples, 12, 2)
    true, (entity, relation, _) = set(map(tuple, facts[:])), facts[:].T
    asked, pool, is_false = sample_negatives(assumption, entity, relation, 8, facts, rng)
    assert (asked == entity).all() == (assumption != "closed")
    for row, column in np.ndindex(is_false.shape):
        triple = asked[row], relation[row], pool[column]
        fits = assumption != "typed" or any(fact[1:] == triple[1:] for fact in true)
        assert is_false[row, column] == (fits and triple not in true)
