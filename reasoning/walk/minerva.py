"""MINERVA (Das et al. 2018): a walk from the head, steered by the relation, ends on the answer."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoning.embedding.fitting import validation_by_mrr
from reasoning.explainer import SHOWN, Course, Explainer, Reason
from reasoning.graph import Graph
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs
from reasoning.walk.config import MinervaConfig
from reasoning.walk.navigator import Navigator
from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.rollouts import Chooser, Options, Walkers, beam, log_chances, walk
from reasoning.walk.segments import Counts
from reasoning.walk.terrain import Terrain, Trip

_UNREACHED = 1e-15
_HOPELESS = 1e-4  # caps the pull of a query that the walks barely answer
_QUERIES_AT_ONCE = 64
_VALIDATIONS = 6


class Ends(NamedTuple):
    """Every way to finish the walks that were kept."""

    walkers: Walkers
    options: Options
    query: Tensor  # [options]
    chance: Tensor  # [options] of the whole walk


class Minerva(Explainer):
    def __init__(self, config: MinervaConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        self.navigator = Navigator(2 * self.num_relations, config.dimension, cues=5)

    @cached_property
    def terrain(self) -> Terrain:
        return Terrain(self.facts, self.config.exits, self.device)

    def ends(
        self, entity: Tensor, relation: Tensor, choose: Chooser, answer: Tensor | None = None
    ) -> Ends:
        """Given a training answer, its fact is hidden. No walk ends on any other known answer."""
        terrain = self.terrain
        answer = torch.full_like(entity, -1) if answer is None else answer
        row, told = map(
            self.tensor, self.facts.answers(entity.cpu().numpy(), relation.cpu().numpy())
        )
        others = Counts((row * self.num_entities + told)[told != answer[row]])

        def is_told(query: Tensor, target: Tensor) -> Tensor:
            return others.count(query * self.num_entities + target) > 0

        def cues(walkers: Walkers, options: Options) -> Tensor:
            query, target = walkers.query.index_select(0, options.walker), options.target
            counts = (
                terrain.times_answered(relation.index_select(0, query), target),
                terrain.degree.index_select(0, target),
                terrain.links(target, entity.index_select(0, query)),
            )
            is_hidden = target == answer.index_select(0, query)
            answered, *rest = ((count - 1.0 * is_hidden).clamp_(min=0).log1p_() for count in counts)
            return torch.stack([answered, answered > 0, *rest, is_told(query, target)], dim=1)

        trip = Trip(terrain, entity, terrain.action(relation, answer)[:, None])
        walkers, steering = self.navigator.set_out(trip, relation, cues)
        walkers = walk(walkers, trip, steering, choose, self.config.hops - 1)
        options = trip.open_to(walkers)
        query = walkers.query.index_select(0, options.walker)
        is_closed = is_told(query, options.target)
        logits = steering.logits(walkers, options).masked_fill(is_closed, IMPOSSIBLE)
        log_prob = walkers.log_prob.index_select(0, options.walker) + log_chances(
            walkers, options, logits
        )
        return Ends(walkers, options, query, log_prob.clamp(min=-50).exp() * ~is_closed)

    def new_scores(self, entity: np.ndarray, relation: np.ndarray) -> Tensor:
        parts = []
        for queries in self.tensor(np.stack([entity, relation], 1)).split(_QUERIES_AT_ONCE):
            _, options, query, chance = self.ends(
                queries[:, 0], queries[:, 1], beam(self.config.beam)
            )
            cell = query * self.num_entities + options.target
            parts.append(
                chance.new_zeros(len(queries) * self.num_entities).index_add_(0, cell, chance)
            )
        return torch.cat(parts).view(len(entity), -1).add_(_UNREACHED).log_()

    def reasons(self, entity: int, relation: int, answers: np.ndarray) -> list[list[Reason]]:
        """A training fact gets the walks that would find it if it were hidden."""
        asked = np.tile([entity, relation], (len(answers), 1))
        is_told = self.facts.contains(np.column_stack([asked, answers]))
        hidden, which = np.unique(np.where(is_told, answers, -1), return_inverse=True)
        start, way, unsaid = self.tensor(np.column_stack([asked[: len(hidden)], hidden])).T
        walkers, options, query, chance = self.ends(start, way, beam(self.config.beam), unsaid)
        results = []
        for answer, own in zip(answers.tolist(), which.tolist(), strict=True):
            rows = ((options.target == answer) & (query == own) & (chance > 0)).nonzero()[:, 0]
            rows = rows[chance[rows].argsort(descending=True, stable=True)[:SHOWN]]
            walks = torch.column_stack(
                [walkers.actions[options.walker[rows]], options.action[rows]]
            )
            paths = (self.terrain.facts(entity, actions) for actions in walks)
            found = zip(chance[rows].tolist(), paths, strict=True)
            results.append([Reason("path", weight, path) for weight, path in found if len(path)])
        return results


def fit_minerva(model: Minerva, course: Course) -> None:
    """The policy gradient of the log-chance of the answer, on walks drawn without replacement."""
    config, triples = model.config, model.facts.distinct()
    epochs = Epochs(len(triples), config.batch_size, config.seed)

    def loss_at(step: int) -> Tensor:
        entity, relation, answer = model.tensor(triples[epochs[step]]).T
        choose = beam(config.rollouts, is_drawn=True)
        _, options, query, chance = model.ends(entity, relation, choose, answer)
        hits = chance * (options.target == answer[query])
        found = hits.new_zeros(len(entity)).index_add(0, query, hits)
        return -(found + _HOPELESS).log().mean()

    steps = config.epochs * epochs.steps
    loop = LoopConfig(
        steps, config.learning_rate, validate_every=-(-steps // _VALIDATIONS), seed=config.seed
    )
    validation = validation_by_mrr(model, course.valid, course.known, course.keep)
    train(model, loss_at, loop, title="minerva", validation=validation, folder=course.folder)
    course.restore()
