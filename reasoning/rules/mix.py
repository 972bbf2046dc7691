"""An embedding and rules together. A small network, fitted on validation, reorders their best."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.embedding.models import MODELS
from reasoning.embedding.scorer import query_runs
from reasoning.explainer import Course, Reason
from reasoning.graph import Graph
from reasoning.rules.config import MixConfig
from reasoning.rules.links import Index
from reasoning.rules.predictor import POWER, RulePredictor, fit_rules, log_norm
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs

_SHORTLIST = 50
_FEATURES, _RELATION, _HIDDEN = 21, 8, 64
_EPOCHS, _BATCH, _LEARNING_RATE = 8, 64, 0.004
_RULED_OUT = -60.0


class Shortlists(NamedTuple):
    relation: Tensor  # [queries]
    entity: Tensor  # [queries, listed]
    blend: Tensor  # likewise: the log of the two models' mean share
    features: Tensor  # [queries, listed, features]


class Mixer(nn.Module):
    def __init__(self, ways: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(ways, _RELATION)
        self.first = nn.Linear(_FEATURES + _RELATION, _HIDDEN)
        self.rest = nn.Sequential(
            nn.Linear(2 * _HIDDEN, _HIDDEN), nn.ReLU(), last := nn.Linear(_HIDDEN, 1)
        )
        for start_at_zero in (self.relations.weight, last.weight):
            nn.init.zeros_(start_at_zero)

    def forward(self, lists: Shortlists) -> Tensor:
        """[queries, listed] what to add to the blend."""
        relation = self.relations(lists.relation)[:, None].expand(-1, lists.entity.shape[1], -1)
        hidden = self.first(torch.cat([lists.features, relation], dim=2)).relu()
        rivals = lists.blend.softmax(dim=1)[:, None] @ hidden
        return self.rest(torch.cat([hidden, rivals.expand_as(hidden)], dim=2))[..., 0]


class Mix(RulePredictor):
    needs_reasons = False

    def __init__(self, config: MixConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        self.latent = MODELS[config.embedding.model](config.embedding, graph)
        self.mixer = Mixer(2 * self.num_relations)

    def new_scores(self, entity: Index, relation: Index) -> Tensor:
        scores, lists = self.shortlists(entity, relation)
        change = self.mixer(lists)
        scores += change.amin(dim=1, keepdim=True)  # so that the rest stay below
        return scores.scatter_(1, lists.entity, lists.blend + change)

    @torch.no_grad()
    def reasons(self, entity: int, relation: int, answers: Index) -> list[list[Reason]]:
        shares = self._latent_shares(np.array([entity]), np.array([relation]))[1][0, answers]
        return [
            [*found, Reason("embedding", share)]
            for found, share in zip(
                super().reasons(entity, relation, answers), shares.exp().tolist(), strict=True
            )
        ]

    def shortlists(self, entity: Index, relation: Index) -> tuple[Tensor, Shortlists]:
        """[queries, entities] blends, and the best of them with their features."""
        fired = self.fire(entity, relation)
        strongest, summed = (
            [self.tensor(firings.total(trust**power, len(entity))) for firings, trust in fired]
            for power in (POWER, 1)
        )
        latent, latent_share = self._latent_shares(entity, relation)
        ruled = 2 * log_norm(strongest[0] + strongest[1] + strongest[2])
        ruled[self.facts.answers(entity, relation)] = _RULED_OUT
        rule_share = ruled.log_softmax(dim=1)
        blends = torch.logaddexp(latent_share, rule_share - 0.5)
        blend, listed = blends.topk(min(_SHORTLIST, self.num_entities))

        answer = listed.flatten().cpu().numpy().copy()  # SciPy cannot index by torch's memory
        head, asked = (part.repeat(listed.shape[1]) for part in (entity, relation))
        reverse = map(self.tensor, (answer, self.links.inverse(asked), head))
        back = self.latent.triple_scores(*reverse).view_as(blend)
        shares = [part.gather(1, listed) for part in (latent_share, rule_share)]
        logs = [
            *(part.clamp(min=-15) for part in (blend, *shares, back.log_softmax(dim=1))),
            *(log_norm(part.gather(1, listed)) for part in strongest),
            *(log_norm(part.gather(1, listed), 1) for part in summed),
        ]
        columns = [
            *(part / 3 + 2 for part in logs),  # to about the range of the others
            *(part.exp() for part in shares),
            *(torch.asinh(part / 5) for part in (latent.gather(1, listed), back)),
            *self.tensor(self._counts(head, asked, answer)).log1p().view(-1, *blend.shape),
        ]
        return blends, Shortlists(self.tensor(relation), listed, blend, torch.stack(columns, 2))

    def _counts(self, head: Index, relation: Index, answer: Index) -> np.ndarray:
        """[counts, triples] how many facts each end has, and how the two are already joined."""
        neighbours, (heads, row) = self.links.neighbours, np.unique(head, return_inverse=True)
        degree = np.diff(neighbours.indptr)
        shared = (neighbours[heads].sign() / np.log(2 + degree)) @ neighbours  # Adamic and Adar's
        counts = (
            self.facts.count(head, relation),
            self.facts.count(answer, self.links.inverse(relation)),
            degree[head], degree[answer], neighbours[head, answer], head == answer,
            shared.toarray()[row, answer],
        )  # fmt: skip
        return np.array(counts, dtype=np.float32)

    def _latent_shares(self, entity: Index, relation: Index) -> tuple[Tensor, Tensor]:
        """[queries, entities] scores, and their log-shares among the answers that are new."""
        scores = self.latent.scores(self.tensor(entity), self.tensor(relation))
        scores[self.facts.answers(entity, relation)] = scores.min() + _RULED_OUT
        return scores, scores.log_softmax(dim=1).clamp_(min=_RULED_OUT)


def fit_mix(model: Mix, course: Course) -> None:
    fit_rules(model, course)
    lessons = course.valid_queries()
    if not len(lessons):
        return
    lessons = lessons[lessons[:, 1].argsort(kind="stable")]
    with torch.no_grad():
        parts = [
            model.shortlists(*lessons[rows, :2].T)[1] for rows in query_runs(model, len(lessons))
        ]
    lists = Shortlists(*map(torch.cat, zip(*parts, strict=True)))
    is_answer = lists.entity == model.tensor(lessons[:, 2:])
    listed = lessons.repeat(lists.entity.shape[1], axis=0)
    listed[:, 2] = lists.entity.flatten().cpu().numpy()
    is_other = model.tensor(course.known.contains(listed)).view_as(is_answer) & ~is_answer
    usable = is_answer.any(dim=1).nonzero()[:, 0]
    if not len(usable):
        return
    epochs = Epochs(len(usable), _BATCH, model.config.seed)

    def loss_at(step: int) -> Tensor:
        rows = usable[epochs[step]]
        batch = Shortlists(*(field[rows] for field in lists))
        logits = (batch.blend + model.mixer(batch)).masked_fill(is_other[rows], -1e4)
        return F.cross_entropy(logits, is_answer[rows].float())

    loop = LoopConfig(
        _EPOCHS * epochs.steps, _LEARNING_RATE, validate_every=0, seed=model.config.seed
    )
    train(model.mixer, loss_at, loop, title="mix", folder=course.folder)
