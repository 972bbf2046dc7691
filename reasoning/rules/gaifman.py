"""A Gaifman model (Niepert 2016): a network over relational features of a pair's neighbourhood.

The features are the chains that join the pair, and how many facts of each relation either end has
among a bounded sample of its facts. Training draws that sample; answering takes its expectation.
"""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from reasoning.embedding.facts import spans
from reasoning.explainer import Course, Table
from reasoning.graph import Graph
from reasoning.rules.config import GaifmanConfig
from reasoning.rules.links import Index
from reasoning.rules.ranker import ChainRanker, lessons_of, useful_rules
from reasoning.rules.weighing import rival_lists
from reasoning.sparse import product
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs
from reasoning.walk.paths import scatter_logsumexp

_HIDDEN, _BATCH = 32, 128
_FIRST_OUTPUT = 0.1  # of every hidden unit, from which a relation's own weights stray
_LEAST_STEPS = 200
_CELLS = 1 << 17  # queries times entities, put through the network at once


class Gaifman(ChainRanker):
    power = 0.2
    needs_reasons = False

    def __init__(self, config: GaifmanConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        ways = 2 * self.num_relations
        self.chain_vectors = Table(torch.float32)  # the last column bypasses the network
        self.heads, self.tails, self.relations, self.outputs = (
            nn.Parameter(0.1 * torch.randn(ways, _HIDDEN)) for _ in range(4)
        )
        self.fitting = nn.Parameter(torch.zeros(2, _HIDDEN))  # of the tail's facts of this relation

    def neighbourhoods(self, entity: Index) -> csr_array:
        """[entities, ways] the facts of each relation that a sample is expected to hold."""
        counts = self.links.degrees[entity].astype(np.float32)
        return (counts * self.sampled_share(counts)[:, None]).tocsr()

    def sampled_share(self, counts: csr_array) -> np.ndarray:
        return np.minimum(1, self.config.size / counts.sum(axis=1).clip(1))

    def judge(
        self, asked: Tensor, offered: Tensor, answered: Tensor, chains: Tensor, relation: Tensor
    ) -> Tensor:
        """From the first layer's parts, which broadcast to [..., hidden]."""
        usual = torch.stack([answered.log1p(), answered.clamp(max=1)], dim=-1) @ self.fitting
        hidden = (usual + asked + offered + chains[..., :-1]).relu_()
        return (hidden * (self.outputs[relation] + _FIRST_OUTPUT)).sum(dim=-1) + chains[..., -1]

    def new_scores(self, entity: Index, relation: Index) -> Tensor:
        size = max(1, _CELLS // self.num_entities)
        return torch.cat(
            [
                self._scores(entity[start : start + size], relation[start : start + size])
                for start in range(0, len(entity), size)
            ]
        )

    def _scores(self, entity: Index, relation: Index) -> Tensor:
        firings, count = self.features(entity, relation), self.num_entities
        given, vectors = firings.answers.tocoo(), self.chain_vectors.values
        row, answer = given.coords
        places = firings.query[row] * count + answer, firings.rule[row]
        cells = csr_array((given.data, places), (len(entity) * count, len(vectors)))
        chains = product(cells, vectors).view(len(entity), count, -1)
        asked = product(self.neighbourhoods(entity).log1p(), self.heads) + self.relations[relation]
        answered = self.tensor(self.links.times_answered(relation))
        ways = self.tensor(relation)[:, None]
        return self.judge(asked[:, None], self._offered, answered, chains, ways)

    @cached_property
    def _offered(self) -> Tensor:
        return product(self.neighbourhoods(np.arange(self.num_entities)).log1p(), self.tails)


class _ChainVectors(nn.Module):
    """A chain's own vector, beside one that follows from how far it is trusted."""

    hints: Tensor

    def __init__(self, trust: np.ndarray) -> None:
        super().__init__()
        hints = np.column_stack([np.ones(len(trust)), trust, trust**0.5])
        self.register_buffer("hints", torch.from_numpy(hints).float(), persistent=False)
        self.own = nn.Parameter(torch.zeros(len(trust), _HIDDEN + 1))
        self.shared = nn.Parameter(torch.zeros(hints.shape[1], _HIDDEN + 1))

    def forward(self) -> Tensor:
        return 0.3 * self.own + 3 * self.hints @ self.shared  # so the shared part learns faster


def fit_gaifman(model: Gaifman, course: Course) -> None:
    rules, config = useful_rules(model), model.config
    model.chains.fill(np.stack(rules[:2]))
    triples, lists = rival_lists(model, lessons_of(model), model.facts, len(rules.head))
    starts, epochs = lists.sizes.cumsum() - lists.sizes, Epochs(len(triples), _BATCH, config.seed)
    chain_vectors = _ChainVectors(rules.trust).to(model.device)

    def loss_at(step: int) -> Tensor:
        rng, rows = np.random.default_rng([config.seed, step]), epochs[step]
        head, relation, _ = triples[rows].T
        query, listed = spans(starts[rows], starts[rows] + lists.sizes[rows])
        tail, is_answer = lists.entity[listed], lists.is_answer[listed]
        inverse = model.links.inverse(relation)[query]
        asked = product(_sampled(model, head, relation, rng), model.heads)
        offered = product(_sampled(model, tail, np.where(is_answer, inverse, -1), rng), model.tails)
        logits = model.judge(
            (asked + model.relations[relation])[query],
            offered,
            model.tensor((model.facts.count(tail, inverse) - is_answer).astype(np.float32)),
            product(lists.features[listed], chain_vectors()),
            model.tensor(relation[query]),
        )
        logits = logits + model.tensor(lists.offsets[listed]).float()
        totals = scatter_logsumexp(logits[:, None], model.tensor(query), len(rows))[:, 0]
        return (totals - logits[model.tensor(is_answer)]).mean()

    steps = max(config.epochs * epochs.steps, _LEAST_STEPS)
    loop = LoopConfig(
        steps, config.learning_rate, weight_decay=0.1, validate_every=0, seed=config.seed
    )
    train(
        nn.ModuleList([model, chain_vectors]), loss_at, loop, title="gaifman", folder=course.folder
    )
    with torch.no_grad():
        model.chain_vectors.values = vectors = chain_vectors()
        # What a chain adds where about half of the network is active, by which reasons are ordered.
        outputs = model.outputs[rules.head] + _FIRST_OUTPUT
        model.weights.values = (vectors[:, :-1] * outputs).sum(dim=1) / 2 + vectors[:, -1]


def _sampled(model: Gaifman, entity: Index, hidden: Index, rng: np.random.Generator) -> csr_array:
    """[entities, ways] log-counts in a sample of its facts, less one of a hidden relation."""
    counts = model.links.degrees[entity]
    row = np.arange(len(entity)).repeat(np.diff(counts.indptr))
    counts.data = counts.data - (counts.indices == hidden[row])
    drawn = rng.binomial(counts.data, model.sampled_share(counts)[row])
    counts.data = np.log1p(drawn, dtype=np.float32)
    return counts
