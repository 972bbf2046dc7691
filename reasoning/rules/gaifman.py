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
        return (
            counts * np.minimum(1, self.config.size / counts.sum(axis=1).clip(1))[:, None]
        ).tocsr()

    def judge(
        self, asked: Tensor, offered: Tensor, answered: Tensor, chains: Tensor, relation: Tensor
    ) -> Tensor:
        """From the first layer's parts, which broadcast to [..., hidden]."""
        usual = torch.stack([answered.log1p(), answered.clamp(max=1)], dim=-1) @ self.fitting
        hidden = (usual + asked + offered + chains[..., :-1]).relu_()
        return (hidden * (self.outputs[relation] + 0.1)).sum(dim=-1) + chains[..., -1]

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
        given = firings.answers.tocoo()
        places = (
            firings.query[given.coords[0]] * count + given.coords[1],
            firings.rule[given.coords[0]],
        )
        cells = csr_array(
            (given.data, places), (len(entity) * count, len(self.chain_vectors.values))
        )
        chains = product(cells, self.chain_vectors.values).view(len(entity), count, -1)
        asked = product(self.neighbourhoods(entity).log1p(), self.heads) + self.relations[relation]
        answered = (
            self.links.degrees[:, self.links.inverse(relation)].T.toarray().astype(np.float32)
        )
        return self.judge(
            asked[:, None],
            self._offered,
            self.tensor(answered),
            chains,
            self.tensor(relation)[:, None],
        )

    @cached_property
    def _offered(self) -> Tensor:
        return product(self.neighbourhoods(np.arange(self.num_entities)).log1p(), self.tails)


def fit_gaifman(model: Gaifman, course: Course) -> None:
    rules, config, links = useful_rules(model), model.config, model.links
    model.chains.fill(np.stack(rules[:2]))
    triples = lessons_of(model)
    triples, lists = rival_lists(model, triples, model.facts, len(rules.head))
    starts, epochs = lists.sizes.cumsum() - lists.sizes, Epochs(len(triples), _BATCH, config.seed)
    learner = nn.ParameterList(
        [torch.zeros(len(rules.head), _HIDDEN + 1), torch.zeros(3, _HIDDEN + 1)]
    ).to(model.device)
    hints = model.tensor(
        np.column_stack([np.ones(len(rules.head)), rules.trust, rules.trust**0.5])
    ).float()

    def chain_vectors() -> Tensor:
        """A chain's own vector, beside one that follows from how far it is trusted."""
        return 0.3 * learner[0] + 3 * hints @ learner[1]

    def sampled(
        entity: Index, hidden: Index, is_hidden: np.ndarray, rng: np.random.Generator
    ) -> csr_array:
        """Without the fact that is being learned."""
        counts = links.degrees[entity]
        row = np.arange(len(entity)).repeat(np.diff(counts.indptr))
        counts.data = counts.data - (is_hidden[row] & (counts.indices == hidden[row]))
        share = np.minimum(1, config.size / counts.sum(axis=1).clip(1))
        counts.data = np.log1p(rng.binomial(counts.data, share[row]), dtype=np.float32)
        return counts

    def loss_at(step: int) -> Tensor:
        rng, rows = np.random.default_rng([config.seed, step]), epochs[step]
        (head, relation, _), (query, listed) = (
            triples[rows].T,
            spans(starts[rows], starts[rows] + lists.sizes[rows]),
        )
        tail, is_answer, inverse = (
            lists.entity[listed],
            lists.is_answer[listed],
            links.inverse(relation)[query],
        )
        asked = (
            product(sampled(head, relation, np.ones(len(head), bool), rng), model.heads)
            + model.relations[relation]
        )
        offered = product(sampled(tail, inverse, is_answer, rng), model.tails)
        answered = model.tensor((model.facts.count(tail, inverse) - is_answer).astype(np.float32))
        chains = product(lists.features[listed], chain_vectors())
        logits = model.judge(asked[query], offered, answered, chains, model.tensor(relation[query]))
        logits = logits + model.tensor(lists.offsets[listed]).float()
        totals = scatter_logsumexp(logits[:, None], model.tensor(query), len(rows))[:, 0]
        return (totals - logits[model.tensor(is_answer)]).mean()

    loop = LoopConfig(
        max(config.epochs * epochs.steps, _LEAST_STEPS),
        config.learning_rate,
        0.1,
        validate_every=0,
        seed=config.seed,
    )
    train(nn.ModuleList([model, learner]), loss_at, loop, title="gaifman", folder=course.folder)
    with torch.no_grad():
        model.chain_vectors.values = vectors = chain_vectors()
        # What a chain adds where about half of the network is active, by which reasons are ordered.
        outputs = model.outputs[rules.head] + 0.1
        model.weights.values = (vectors[:, :-1] * outputs).sum(dim=1) / 2 + vectors[:, -1]
