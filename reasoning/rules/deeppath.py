"""DeepPath (Xiong et al. 2017): an agent finds paths between related pairs, to rank answers by."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.explainer import Course
from reasoning.rules.chains import longer
from reasoning.rules.mining import check_paths
from reasoning.rules.ranker import ChainRanker, weigh_on_training
from reasoning.rules.table import first_of_each
from reasoning.seeding import seeded
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs
from reasoning.walk.navigator import Navigator
from reasoning.walk.rollouts import Options, Walkers, reinforce_loss, sample, walk
from reasoning.walk.terrain import Terrain, Trip

log = logging.getLogger(__name__)
_ROLLOUTS, _ENTROPY_BONUS = 4, 0.1
_BREVITY, _DIVERSITY = 0.5, 0.5  # beside 1 for reaching the tail
_PAIRS_OF_A_RELATION = 1000  # that the agent learns from in an epoch, and then finds paths for
_PAIRS_AT_ONCE = 1024


def fit_deeppath(model: ChainRanker, course: Course) -> None:
    config, ways = model.config, model.links.ways
    check_paths(model.links, config.hops)
    terrain = Terrain(model.facts, config.exits, model.device)
    agent = Navigator(ways, config.dimension, cues=3).to(model.device)
    triples = model.facts.distinct()
    triples = triples[triples[:, 0] != triples[:, 2]]
    lot = np.random.default_rng(config.seed).random(len(triples))
    pairs = model.tensor(triples[first_of_each(triples[:, 1], lot, _PAIRS_OF_A_RELATION)])
    if not len(pairs):
        model.chains.fill(np.zeros((2, 0), dtype=np.int64))
        return model.weights.fill(np.ones(1))
    epochs = Epochs(len(pairs), config.batch_size, config.seed)

    def loss_at(step: int) -> Tensor:
        walkers, is_there = _seek(agent, terrain, pairs[epochs[step]], config.hops)
        reward = path_rewards(terrain.relation(walkers.actions), is_there, agent.relations.weight)
        return reinforce_loss(walkers, (reward - reward.mean(1, True)).flatten(), _ENTROPY_BONUS)

    loop = LoopConfig(
        config.epochs * epochs.steps, config.learning_rate, validate_every=0, seed=config.seed
    )
    train(agent, loss_at, loop, title="deeppath", folder=course.folder)

    found = []
    with seeded(config.seed, model.device), torch.no_grad():
        for part in pairs.split(_PAIRS_AT_ONCE):
            walkers, is_there = _seek(agent, terrain, part, config.hops)
            chain = np.zeros(int(is_there.sum()), dtype=np.int64)
            for relation in terrain.relation(walkers.actions[is_there]).T.cpu().numpy():
                chain = np.where(relation == terrain.stay, chain, longer(chain, relation, ways))
            found.append(chain * ways + part[walkers.query[is_there] // _ROLLOUTS, 1].cpu().numpy())
    keys, counts = np.unique(np.concatenate(found), return_counts=True)
    chain, head = np.divmod(keys, ways)
    kept = first_of_each(head, counts, config.chains)
    log.info("%d chains of relations", len(kept))
    model.chains.fill(np.stack([head[kept], chain[kept]]))
    shares = counts / np.bincount(head, counts)[head]
    weigh_on_training(model, np.sqrt(shares[kept, None]))


def path_rewards(relations: Tensor, is_there: Tensor, vectors: Tensor) -> Tensor:
    """[pairs, rollouts] for reaching the tail, briefly, and unlike the pair's other such walks.

    `relations` is [walks, hops]. The last of the `vectors` is for staying.
    """
    is_move, is_there = relations != len(vectors) - 1, is_there.view(-1, _ROLLOUTS)
    paths = F.normalize((vectors.detach()[relations] * is_move[..., None]).sum(dim=1), dim=1)
    paths = paths.view(*is_there.shape, -1) * is_there[..., None]
    alike = ((paths @ paths.mT).sum(dim=2) - 1) / (is_there.sum(1, keepdim=True) - 1).clamp(min=1)
    lengths = is_move.sum(dim=1).clamp(min=1).view_as(is_there)
    return is_there * (1 + _BREVITY / lengths - _DIVERSITY * alike)


def _seek(agent: Navigator, terrain: Terrain, triples: Tensor, hops: int) -> tuple[Walkers, Tensor]:
    """A few walks for each triple, with that fact hidden; and whether each reached the tail."""
    head, relation, tail = triples.repeat_interleave(_ROLLOUTS, dim=0).T

    def cues(walkers: Walkers, options: Options) -> Tensor:
        goal, target = tail[walkers.query[options.walker]], options.target
        columns = target == goal, terrain.links(target, goal) > 0, terrain.degree[target].log1p()
        return torch.stack(columns, dim=1)

    trip = Trip(terrain, head, terrain.action(relation, tail)[:, None], tail)
    walkers, steering = agent.set_out(trip, relation, cues)
    walkers = walk(walkers, trip, steering, sample, hops)
    return walkers, walkers.position == tail
