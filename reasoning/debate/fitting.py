"""Training a debate: the judge and the debaters take turns, and then the judge goes on alone."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.debate.debaters import SIDES
from reasoning.debate.model import Debate, is_fresh
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.fitting import fit_embedding
from reasoning.explainer import Course
from reasoning.training.loop import LoopConfig, Validation, train
from reasoning.training.order import Epochs
from reasoning.walk.rollouts import greedy, reinforce_loss, sample

_BLOCKS = 25  # of steps, in which only the judge learns or only the debaters
_CUT_OFF = 19  # blocks, after which only the judge does
_LESSON_SHARE = 0.15
_ROLLOUTS, _ENTROPY_BONUS = 4, 0.02
_ARRIVAL = 0.4  # as if a path that ends on the tail weighed more, since it is easier to check
_TRIES = 4  # to find a false tail
_VALIDATED = 2000


def lessons_for(facts: FactIndex, is_pretrained: bool) -> tuple[np.ndarray, np.ndarray]:
    """The triples to debate, and those to pretrain on.

    They are apart, since vectors that had learned a triple would give its truth away.
    """
    triples = facts.distinct()
    triples = np.random.default_rng(0).permutation(triples[triples[:, 1] < facts.num_relations])
    if not is_pretrained:
        return triples, triples[:0]
    count = max(1, int(_LESSON_SHARE * len(triples)))
    return triples[:count], triples[min(count, len(triples) - 1) :]


def fit_debate(model: Debate, course: Course) -> None:
    config = model.config
    lessons, rest = lessons_for(model.facts, config.pretrained)
    if config.pretrained:
        pretraining = FactIndex(rest, model.num_entities, model.num_relations)
        fit_embedding(model.vectors, pretraining, folder=course.folder)
        model.vectors.requires_grad_(False)
    negatives = _Negatives(model.facts, lessons)
    epochs = Epochs(len(lessons), config.batch_size, config.seed)
    steps = max(config.epochs * epochs.steps, _BLOCKS)
    can_learn = config.agents == "trained" and config.rounds > 0

    def loss_at(step: int) -> Tensor:
        model.vectors.eval()
        block, rng = step * _BLOCKS // steps, np.random.default_rng([config.seed, step])
        true = lessons[epochs[step]]
        triples, unsaid = negatives.beside(true, block >= _CUT_OFF, rng)
        if can_learn and block < _CUT_OFF and block % 2:
            rows = rng.permutation(len(triples))[: -(-2 * len(triples) // _ROLLOUTS)]
            return _debaters_loss(model, triples[rows], unsaid[rows])
        choose = greedy if block >= _CUT_OFF else sample
        with torch.no_grad():
            _, _, actions = model.hear(triples, config.rounds, choose, unsaid, is_random=not block)
        claims = model.claims(triples)
        odds = model.judge.prior(claims) + (model.weigh(claims, actions) * is_fresh(actions)).sum(1)
        truth = model.tensor(np.arange(len(triples)) < len(true))
        return F.binary_cross_entropy_with_logits(odds, truth.float())

    true = np.random.default_rng(0).permutation(course.valid)[:_VALIDATED]
    checks = negatives.beside(true, True, np.random.default_rng(0))[0]

    def figures() -> dict[str, float]:
        verdicts = model.triple_features(checks).sum(axis=1) > 0
        return {"accuracy": (verdicts == (np.arange(len(checks)) < len(true))).mean()}

    loop = LoopConfig(steps, config.learning_rate, validate_every=-(-steps // 5), seed=config.seed)
    validation = Validation(figures, lambda: None) if len(true) else None
    train(model, loss_at, loop, title="r2d2", validation=validation, folder=course.folder)


def _debaters_loss(model: Debate, triples: np.ndarray, unsaid: np.ndarray) -> Tensor:
    """Each is paid its arguments' weight for its side. The truth plays no part."""
    triples, unsaid = (part.repeat(_ROLLOUTS, axis=0) for part in (triples, unsaid))
    claims, turns, actions = model.hear(triples, model.config.rounds, sample, unsaid)
    with torch.no_grad():
        weights = model.weigh(claims, actions)
        is_there = model.terrain.target(actions[:, :, -1]) == claims.tail[:, None]
        weights = (weights + _ARRIVAL * is_there).view(-1, _ROLLOUTS, len(turns))
        gains = (weights - weights.mean(dim=1, keepdim=True)).flatten(0, 1)
    losses = [
        reinforce_loss(walkers, -gain if turn % len(SIDES) else gain, _ENTROPY_BONUS)
        for turn, (walkers, gain) in enumerate(zip(turns, gains.T, strict=True))
    ]
    return torch.stack(losses).mean()


class _Negatives:
    """False tails of the right type."""

    def __init__(self, facts: FactIndex, lessons: np.ndarray) -> None:
        self._facts, self._lessons = facts, lessons[lessons[:, 1].argsort(kind="stable")]

    def beside(
        self, true: np.ndarray, is_even: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The true triples and then false ones; and for each, the true tail that it came from.

        Unless they are drawn evenly, false tails are as common as true ones. That is the same as
        swapping heads, and leaves the judge nothing to go by but the arguments.
        """
        triples, unsaid, left = [true], [true[:, 2]], true
        for _ in range(_TRIES):
            false = np.column_stack([left[:, :2], self._tails(left[:, 1], is_even, rng)])
            is_known = self._facts.contains(false) | (false[:, 2] == left[:, 2])
            triples.append(false[~is_known])
            unsaid.append(left[~is_known, 2])
            left = left[is_known]
        return np.concatenate(triples), np.concatenate(unsaid)

    def _tails(self, relation: np.ndarray, is_even: bool, rng: np.random.Generator) -> np.ndarray:
        if is_even:
            return self._facts.slots.draw(relation, rng)
        first, last = (
            self._lessons[:, 1].searchsorted(relation, side) for side in ("left", "right")
        )
        return self._lessons[rng.integers(first, last), 2]
