"""A small network that weighs the signals. It learns on baskets that they were not fitted to."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.method import Method, Weights
from reasoning.recommend.protocol import TRAIN, VALID, Quiz, Scores, quiz, runs
from reasoning.recommend.shelf import Shelf
from reasoning.recommend.signals import SIGNALS, Signals, fit_signals
from reasoning.seeding import seeded
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs

_FOLDS, _DRAWS, _MOST_BASKETS = 5, 4, 400  # the last two for each fold
_COLD_SHARE = 0.2  # of items, which a fold treats as new
_ANSWERS, _RIVALS = 8, 120  # of a basket
_HIDDEN = 24
_PASSES, _BATCH, _LEAST_STEPS = 15, 64, 200
_ABSENT = -1e4


def _scorer(shelf: Shelf, weights: Weights) -> Scores:
    signals = Signals(shelf, weights)
    layers = [(weights[f"{n}.weight"], weights[f"{n}.bias"][:, None]) for n in (0, 2, 4)]

    def scores(baskets: np.ndarray) -> np.ndarray:
        values = signals(baskets).reshape(SIGNALS, -1)
        for depth, (weight, bias) in enumerate(layers):
            values = weight @ (np.maximum(values, 0, out=values) if depth else values)
            values += bias
        return values.reshape(baskets.shape)

    return scores


def _fits(shelf: Shelf, config: RecommendConfig, device: torch.device) -> Iterator[Weights]:
    with seeded(config.seed):
        network = nn.Sequential(
            nn.Linear(SIGNALS, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(),
            nn.Linear(_HIDDEN, 1),
        ).to(device)  # fmt: skip
    if lessons := list(_lessons(shelf, config.seed, device)):
        signals, offsets = (torch.cat(parts).to(device) for parts in zip(*lessons, strict=True))
        epochs = Epochs(len(signals), _BATCH, config.seed)

        def loss_at(step: int) -> Tensor:
            rows = epochs[step]
            logits, is_answer = network(signals[rows])[..., 0], offsets[rows, :_ANSWERS] == 0
            rivals = (logits + offsets[rows])[:, _ANSWERS:].logsumexp(dim=1, keepdim=True)
            return F.softplus(rivals - logits[:, :_ANSWERS])[is_answer].mean()

        steps = max(_PASSES * epochs.steps, _LEAST_STEPS)
        train(
            network,
            loss_at,
            LoopConfig(steps, 0.01, validate_every=0, seed=config.seed),
            title="blend",
        )
    else:  # too little to learn from, so the signals count alike
        for name, parameter in network.named_parameters():
            nn.init.constant_(parameter, 0.1 * name.endswith("weight"))
    layers = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    yield fit_signals(shelf, device) | layers


def _lessons(shelf: Shelf, seed: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    order, is_met = rng.permutation(shelf.baskets.shape[0]), shelf.popularity > 0
    turn = rng.random(shelf.num_items) + (
        np.bincount(shelf.own_facts[:, 0], minlength=len(is_met)) == 0
    )
    for fold, held in enumerate(np.array_split(order, _FOLDS)):
        is_cold = (turn // _COLD_SHARE == fold) & is_met
        rest = shelf.part(np.setdiff1d(order, held), ~is_cold)
        signals, held = Signals(rest, fit_signals(rest, device)), held[:_MOST_BASKETS]
        # Where there are new items, it must also learn how they fare against the others.
        is_offered = ~shelf.is_new & (~is_cold | shelf.is_new.any())
        baskets, all_warm = shelf.part(held, is_offered).baskets, np.full(len(is_cold), TRAIN)
        quizzes = [
            quiz(baskets, all_warm, VALID, seed + draw)._replace(
                candidates=np.flatnonzero(is_offered)
            )
            for draw in range(_DRAWS)
        ]
        if is_cold.any():
            quizzes.append(quiz(shelf.baskets[held], VALID * is_cold, VALID, seed))
        for asked in quizzes:
            yield from _lists(signals, asked, generator)


def _lists(
    signals: Signals, asked: Quiz, generator: torch.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """[baskets, listed, signals] of some answers and rivals; and the log of how many each is."""
    for rows in runs(asked.shown):
        shown, hidden = (part[rows].toarray() for part in asked[:2])
        values = torch.from_numpy(signals(shown))
        is_rival = torch.zeros(shown.shape).index_fill_(1, torch.from_numpy(asked.candidates), 1)
        is_rival *= torch.from_numpy(shown + hidden == 0)
        appeal = (values[1].exp() + values[3].exp()) * is_rival + 1e-20
        chances = appeal / appeal.sum(dim=1, keepdim=True)
        rivals = chances.multinomial(_RIVALS, replacement=True, generator=generator)
        stands_for = -(_RIVALS * chances.gather(1, rivals)).log() + _ABSENT * (
            1 - is_rival.gather(1, rivals)
        )
        lots = torch.from_numpy(hidden) * (1 + torch.rand(hidden.shape, generator=generator))
        drawn, answers = F.pad(lots, (0, _ANSWERS), value=-1).topk(_ANSWERS)
        listed = torch.cat([answers.clamp(max=shown.shape[1] - 1), rivals], dim=1)
        picked = values.gather(2, listed.expand(SIGNALS, -1, -1)).permute(1, 2, 0)
        yield picked, torch.cat([_ABSENT * (drawn <= 0), stands_for], dim=1)


BLEND = Method(_fits, _scorer)
