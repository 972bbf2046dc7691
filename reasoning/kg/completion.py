"""The best answers to queries, and the chance that each is a fact that the graph lacks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from reasoning.embedding.facts import FactIndex, forwards, is_seen
from reasoning.embedding.scorer import Scorer, score_queries
from reasoning.kg.dataset import Dataset
from reasoning.kg.logistic import fit_logistic, logits
from reasoning.kg.splitting import distinct_rows

_CALIBRATED_ANSWERS = 20  # of each query
_CALIBRATION_SCORES, _LEAST_QUERIES, _MOST_QUERIES = 3e8, 2000, 20_000
_LEAST_TRUE = 5
_UNSORTED = 100_000  # candidates held before the worst are dropped


class Answers(NamedTuple):
    """Sorted by query, then best first. Equal scores go by id, so a longer list starts the same."""

    query: np.ndarray  # [answers]
    entity: np.ndarray
    is_known: np.ndarray
    features: np.ndarray  # [answers, 5] for the calibration

    def log_odds(self, calibration: np.ndarray) -> np.ndarray:
        """Of being true. With no calibration, something that sorts alike."""
        odds = logits(calibration, self.features) if len(calibration) else self.features[:, 0]
        return np.where(self.is_known, np.inf, odds)


def best_answers(
    scorer: Scorer,
    known: FactIndex,
    false: FactIndex,
    queries: np.ndarray,
    top_k: int,
    hide_known: bool = True,
) -> Iterator[Answers]:
    """For runs of the [n, 2] entities and relations. No answer is one of the false."""
    for rows, scores in score_queries(scorer, queries):
        scores[false.answers(*queries[rows, :2].T)] = -torch.inf
        row, answer = known.answers(*queries[rows, :2].T)
        counts = np.bincount(row, minlength=len(scores))
        known_scores = scores[row, answer]
        scores[row, answer] = -torch.inf
        peak = scores.amax(dim=1).clamp(min=-1e30)
        among_new = (scores - peak[:, None]).exp_().sum(dim=1).clamp(min=1).log() + peak
        if not hide_known:
            scores[row, answer] = known_scores
        query, entity, score = _top(scores, top_k)
        new_total = among_new.cpu().numpy().astype(float)
        total = new_total.copy()
        np.logaddexp.at(total, row, known_scores.cpu().numpy())
        share, is_first = score - new_total[query], counts[query] == 0
        features = (
            share,
            score - total[query],
            np.log1p(counts[query]),
            is_first,
            is_first * share,
        )
        query += rows.start
        is_known = known.contains(np.column_stack([queries[query, :2], entity]))
        yield Answers(query, entity, is_known, np.column_stack(features))


def calibrate_answers(scorer: Scorer, dataset: Dataset) -> np.ndarray:
    """Fitted to whether an answer is a validation triple, with all other facts hidden."""
    valid = dataset.held["valid"]
    if is_seen(valid).sum() < _LEAST_TRUE:
        return np.zeros(0)
    missing = FactIndex(valid, *dataset.sizes)
    hidden, asked = dataset.facts("test"), dataset.facts("valid")
    count = np.clip(_CALIBRATION_SCORES // scorer.num_entities, _LEAST_QUERIES, _MOST_QUERIES)
    places = np.random.default_rng(0).permutation(asked.query_starts)[: int(count) // scorer.effort]
    queries = asked[np.sort(places)]
    features, truths = [], []
    for answers in best_answers(scorer, hidden, dataset.false, queries, _CALIBRATED_ANSWERS):
        features.append(answers.features)
        truths.append(missing.contains(_triples(queries, answers)))
    return fit_logistic(np.concatenate(features), np.concatenate(truths))


def likeliest_missing(
    scorer: Scorer, dataset: Dataset, calibration: np.ndarray, wanted: Sequence[int], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Triples and their log-odds, among those where one end already has a wanted relation."""
    known = dataset.known
    relations, queries = scorer.num_relations, known[known.query_starts]
    queries = queries[np.isin(queries[:, 1] % relations, wanted)]
    queries = queries[queries[:, 1].argsort(kind="stable")]
    parts, unsorted = [], 0
    for answers in best_answers(
        scorer, known, dataset.false, queries, min(count, _CALIBRATED_ANSWERS)
    ):
        found = forwards(_triples(queries, answers), relations)
        parts.append((found, answers.log_odds(calibration)))
        if (unsorted := unsorted + len(found)) > max(count, _UNSORTED):
            parts, unsorted = [_best_distinct(parts, count)], 0
    return _best_distinct(parts, count)


def _best_distinct(
    parts: list[tuple[np.ndarray, np.ndarray]], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """A triple may be found from both its ends, and keeps the better odds."""
    triples, odds = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-odds, kind="stable")
    best = order[distinct_rows(triples[order])[0][:count]]
    return triples[best], odds[best]


def _triples(queries: np.ndarray, answers: Answers) -> np.ndarray:
    return np.column_stack([queries[answers.query, :2], answers.entity])


def _top(scores: torch.Tensor, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, column and value of each row's highest finite few."""
    values, columns = scores.topk(min(count + 1, scores.shape[1]))
    if (is_tied := (values[:, 1:] == values[:, :-1]).any(dim=1)).any():
        ordered = scores[is_tied].sort(descending=True, stable=True)
        values[is_tied], columns[is_tied] = (part[:, : values.shape[1]] for part in ordered)
    row, place = values[:, :count].isfinite().nonzero().T
    return row.cpu().numpy(), columns[row, place].cpu().numpy(), values[row, place].cpu().numpy()
