"""The debate model: it judges triples, and ranks completions by debating the likeliest."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.debate.claims import Claims
from reasoning.debate.config import DebateConfig
from reasoning.debate.debaters import SIDES, argue, new_debater
from reasoning.debate.judge import Judge
from reasoning.embedding.facts import forwards
from reasoning.embedding.models import ComplEx
from reasoning.explainer import Explainer, Reason
from reasoning.graph import Graph
from reasoning.seeding import seeded
from reasoning.walk.rollouts import Chooser, Walkers, greedy, sample
from reasoning.walk.terrain import Terrain, Trip

_DEBATES_AT_ONCE = 1024
_SHORTLIST = 10  # answers to a query that are debated
_ARGUED = 0.5  # of the arguments' weight, which partly repeats what the vectors know


class Hearing(NamedTuple):
    claims: Claims
    turns: list[Walkers]
    actions: Tensor  # [claims, turns, hops]


class Debate(Explainer):
    effort = 10
    needs_reasons = False

    def __init__(self, config: DebateConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        ways, dimension = 2 * self.num_relations, config.dimension
        self.vectors = ComplEx(config.embedding, graph).initialise()
        self.judge = Judge(ways, config.hops)
        self.debaters = nn.ModuleList(new_debater(ways, dimension) for _ in SIDES)
        self._units: Tensor | None = None

    @cached_property
    def terrain(self) -> Terrain:
        return Terrain(self.facts, self.config.exits, self.device)

    def claims(self, triples: np.ndarray) -> Claims:
        units = self._units
        if units is None or self.vectors.entities.weight.requires_grad:
            units = F.normalize(self.vectors.vectors(), dim=1)
            self._units = None if self.vectors.entities.weight.requires_grad else units
        _, relation, tail = self.tensor(triples).T
        is_stored = self.tensor(self.facts.contains(triples))
        return Claims.of(self.vectors, units, self.terrain, relation, tail, is_stored)

    def hear(
        self, triples: np.ndarray, rounds: int, choose: Chooser = greedy,
        unsaid: np.ndarray | None = None, is_random: bool = False,
    ) -> Hearing:  # fmt: skip
        """The claim itself is hidden from the debaters, and so is the tail `unsaid` beside it."""
        config, terrain = self.config, self.terrain
        head, relation, tail = self.tensor(triples).T
        tails = [tail] if unsaid is None else [tail, self.tensor(unsaid)]
        hidden = terrain.action(relation[:, None], torch.stack(tails, dim=1))
        trip = Trip(terrain, head, hidden, tail, config.indirect)
        with torch.no_grad():
            claims = self.claims(triples)
        debaters: list = list(self.debaters)
        if is_random or config.agents == "random":
            debaters, choose = [None for _ in SIDES], sample
        turns = argue(debaters, claims, trip, choose, rounds, config.hops)
        actions = [turn.actions for turn in turns]
        empty = head.new_zeros(len(head), 0, config.hops)
        return Hearing(claims, turns, torch.stack(actions, dim=1) if turns else empty)

    def weigh(self, claims: Claims, actions: Tensor) -> Tensor:
        """[claims, turns]"""
        count, turns, _ = actions.shape
        claim = torch.arange(count, device=self.device).repeat_interleave(turns)
        return self.judge.weigh(claims, self.terrain, claim, actions.flatten(0, 1)).view(
            count, turns
        )

    @torch.no_grad()
    def debate(self, triples: np.ndarray, rounds: int) -> tuple[Claims, Tensor, Tensor]:
        """As it is held once trained: the claims, the arguments' actions and their weights."""
        with seeded(0, self.device):
            claims, _, actions = self.hear(triples, rounds)
        return claims, actions, self.weigh(claims, actions) * is_fresh(actions)

    @torch.no_grad()
    def triple_features(self, triples: np.ndarray) -> np.ndarray:
        """[triples, 2] the judge's prior, and the arguments' total weight."""
        features = np.zeros((len(triples), 2), dtype=np.float32)
        for start in range(0, len(triples), _DEBATES_AT_ONCE):
            rows = slice(start, start + _DEBATES_AT_ONCE)
            claims, _, weights = self.debate(triples[rows], self.config.rounds)
            features[rows] = torch.stack([self.judge.prior(claims), weights.sum(dim=1)], 1).cpu()
        return features

    def triple_scores(self, entity: Tensor, relation: Tensor, answer: Tensor) -> Tensor:
        triples = torch.stack([entity, relation, answer], dim=1).cpu().numpy()
        return self.tensor(self.triple_features(forwards(triples, self.num_relations)).sum(axis=1))

    def new_scores(self, entity: np.ndarray, relation: np.ndarray) -> Tensor:
        """A first guess at each answer; of the best few, with the arguments' weights added."""
        if self.config.pretrained:
            scores = self.vectors.scores(self.tensor(entity), self.tensor(relation))
        else:
            scores = self.tensor(self._near_and_usual(entity, relation))
        scores[self.facts.answers(entity, relation)] = scores.min()
        before, best = scores.topk(min(_SHORTLIST, self.num_entities))
        queries = np.column_stack([entity, relation]).repeat(best.shape[1], axis=0)
        triples = forwards(
            np.column_stack([queries, best.flatten().cpu().numpy()]), self.num_relations
        )
        argued = _ARGUED * self.tensor(self.triple_features(triples)[:, 1]).view_as(best)
        scores += argued.amin(dim=1, keepdim=True)
        return scores.scatter_(1, best, before + argued)

    def reasons(self, entity: int, relation: int, answers: np.ndarray) -> list[list[Reason]]:
        triples = np.column_stack([np.tile([entity, relation], (len(answers), 1)), answers])
        triples = forwards(triples, self.num_relations)
        _, actions, weights = self.debate(triples, self.config.rounds)
        return [
            sorted(self.arguments(*debate), key=lambda reason: -abs(reason.weight))
            for debate in zip(triples[:, 0].tolist(), actions, weights, strict=True)
        ]

    def arguments(self, head: int, actions: Tensor, weights: Tensor) -> list[Reason]:
        """Of one debate, in turn, without the turns that had nothing new to say."""
        fresh = is_fresh(actions[None])[0]
        made = (
            Reason(SIDES[turn % len(SIDES)], weight, self.terrain.facts(head, actions[turn]))
            for turn, weight in enumerate(weights.tolist())
            if fresh[turn]
        )
        return [reason for reason in made if len(reason.facts)]

    def _near_and_usual(self, entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """[queries, entities] from a random walk's visits, and how often each is such an answer."""
        links = self.links
        spread = np.zeros((self.num_entities, len(entity)), dtype=np.float32)
        spread[entity, np.arange(len(entity))] = 1
        visits, degree = spread + 0.1 / self.num_entities, links.neighbours.sum(axis=1).clip(1)
        for _ in range(self.config.hops):
            visits += (spread := links.neighbours @ (spread / degree[:, None]))
        answered = links.times_answered(relation).T
        return np.log(visits * (answered + 0.1) / degree[:, None] ** 0.5).T.copy()


def is_fresh(actions: Tensor) -> Tensor:
    """[claims, turns] whether no earlier turn made the same argument."""
    return ~(actions[:, :, None] == actions[:, None]).all(dim=3).tril(-1).any(dim=2)
