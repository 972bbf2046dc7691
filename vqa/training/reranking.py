"""Fitting a reranker: its trust in each side, its calibration, and when it denies a premise."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from reasoning.graph import Vocabulary
from reasoning.training.loop import Validation, train
from vqa.agent.reranker import Batch, Reranker, premise_prior
from vqa.text.encoder import TextEncoder
from vqa.training.config import RerankConfig
from vqa.training.rerank_examples import (
    FROM_BOXES,
    GENERATED,
    PAINTED,
    PEOPLES,
    PREMISE,
    REAL,
    RerankExample,
)

_BATCH = 128
# Of a batch.
_SHARES = {REAL: 0.12, GENERATED: 0.3, PEOPLES: 0.42, FROM_BOXES: 0.12, PAINTED: 0.04}
# Nearly all of people's everyday questions are memorised, so unchecked, memory would get the
# credit for all that the VLM does well on them.
_MEMORY_RIDGE = 0.02
_LEAST_FOR_PREMISES = 200  # examples; with fewer, the threshold would be noise


class RerankerFit:
    def __init__(
        self,
        training: Sequence[RerankExample],
        validation: Sequence[RerankExample],
        encoder: TextEncoder,
        config: RerankConfig,
    ) -> None:
        self._all, self._config = [*training, *validation], config
        self._training, self._validation = (
            [example for example in part if example.group != PREMISE]
            for part in (training, validation)
        )
        texts = Vocabulary(example.features.question for example in self._all)
        table = encoder.embed(texts.labels).cpu() if texts else torch.zeros(0)
        self._embed: Callable[[list[str]], Tensor] = lambda some: table[texts.encode(some)]

    def fit(self, reranker: Reranker, has_vlm: bool) -> None:
        """It ends no worse on validation than it began."""
        if not self._training or not self._validation:
            return
        counts = Counter(example.group for example in self._training)
        weights = torch.tensor([_SHARES[e.group] / counts[e.group] for e in self._training])

        def loss_at(_: int) -> Tensor:
            rows = weights.multinomial(_BATCH, replacement=True).tolist()
            losses = self._losses(reranker, [self._training[row] for row in rows])
            return losses.mean() + _MEMORY_RIDGE * reranker.memorised[0].square()

        def keep() -> None:
            kept.append(
                (fmean(self.accuracies(reranker).values()), deepcopy(reranker.state_dict()))
            )

        kept: list[tuple[float, dict]] = []
        keep()
        title = f"reranker {'with' if has_vlm else 'without'} the VLM"
        validation = Validation(lambda: self.accuracies(reranker), keep)
        train(reranker, loss_at, self._config.loop, title=title, validation=validation)
        reranker.load_state_dict(max(kept, key=lambda pair: pair[0])[1])
        # A user's questions are new to the VLM, so only such ones tell how often it is right.
        remembered = self._config.vlm_trained_on if has_vlm else ()
        reranker.calibrator.fit(
            (example.families[best], chance, example.credits[best])
            for example, best, chance in self._best(reranker)
            if example.group in (REAL, PEOPLES, GENERATED) and example.source not in remembered
        )
        _fit_presence(reranker, self._all, self._config.false_denials)

    def accuracies(self, reranker: Reranker) -> dict[str, float]:
        credits = defaultdict(list)
        for example, best, _ in self._best(reranker):
            credits[example.group].append(float(example.credits[best]))
        return {group: fmean(values) for group, values in sorted(credits.items())}

    @torch.no_grad()
    def _best(self, reranker: Reranker) -> list[tuple[RerankExample, int, float]]:
        """Each validation example, its likeliest option, and that option's chance."""
        results: list[tuple[RerankExample, int, float]] = []
        for start in range(0, len(self._validation), _BATCH):
            examples = self._validation[start : start + _BATCH]
            batch = Batch.of([example.features for example in examples], self._embed)
            chances, bests = reranker.eval()(batch)[:, :-1].exp().max(dim=1)
            results += zip(examples, bests.tolist(), chances.tolist(), strict=True)
        return results

    def _losses(self, reranker: Reranker, examples: Sequence[RerankExample]) -> Tensor:
        batch = Batch.of([example.features for example in examples], self._embed)
        memorised = torch.tensor([e.source in self._config.vlm_trained_on for e in examples])
        credits = pad_sequence([torch.from_numpy(e.credits) for e in examples], batch_first=True)
        targets = torch.cat([credits, 1 - credits.amax(dim=1, keepdim=True)], dim=1)
        return -(reranker(batch, memorised) * targets).sum(dim=1) / targets.sum(dim=1)


def _fit_presence(
    reranker: Reranker, examples: Sequence[RerankExample], false_denials: float
) -> None:
    """Logistic regression, with the threshold where that share of true premises is denied."""
    from sklearn.linear_model import LogisticRegression

    rows = [(p, e.holds) for e in examples if e.group == PREMISE for p in e.premises]
    if len(rows) < _LEAST_FOR_PREMISES or len({holds for _, holds in rows}) < 2:
        return
    [weight] = LogisticRegression().fit(*map(np.array, zip(*rows, strict=True))).coef_
    scores = defaultdict(list)
    for example in examples:
        if example.holds and example.group in (REAL, PREMISE):
            scores[example.group].append(
                min((weight @ p for p in example.premises), default=np.inf)
                + premise_prior(len(example.features.question.split()))
            )
    threshold = min(np.quantile(s, false_denials, method="lower") for s in scores.values())
    if np.isfinite(threshold):
        fitted = {"weight": torch.tensor(weight[None]), "bias": torch.tensor([-threshold])}
        reranker.presence.load_state_dict(fitted)
