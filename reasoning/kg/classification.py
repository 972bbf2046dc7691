"""Whether a triple is true: a threshold for each relation, on scores in both directions."""

import numpy as np

from reasoning.embedding.facts import FactIndex, backwards, is_seen
from reasoning.embedding.scorer import Scorer, score_queries, score_triples
from reasoning.explainer import Explainer, Judging
from reasoning.kg.dataset import Dataset
from reasoning.kg.logistic import fit_logistic_by_group, logits

_MOST_RIVALS = 16_384  # among more entities, a query's total is estimated from so many
_TRIES = 8  # to find a false triple of the right type
_MOST_FITTED = 50_000


def plausibility(
    scorer: Scorer, facts: FactIndex, classifier: np.ndarray, triples: np.ndarray
) -> np.ndarray:
    """Log-odds against a plausible false triple; 0 where training never met a name.

    With no classifier, something that sorts alike.
    """
    odds, seen = np.zeros(len(triples)), is_seen(triples)
    features = _features(scorer, facts, triples[seen, :3])
    if len(classifier):
        odds[seen] = logits(classifier[triples[seen, 1]], features)
    else:
        odds[seen] = features[:, 0] + features[:, features.shape[1] // 2]
    return odds


def fit_classifier(scorer: Scorer, dataset: Dataset) -> np.ndarray:
    """[relations, features + 1] weights. Empty if validation has too little to fit to."""
    examples = labelled(dataset, "valid")
    most = _MOST_FITTED // (1 if isinstance(scorer, Judging) else scorer.effort)
    examples = np.random.default_rng(0).permutation(examples[is_seen(examples)])[:most]
    features = _features(scorer, dataset.trained, examples[:, :3])
    return fit_logistic_by_group(features, examples[:, 3], examples[:, 1], scorer.num_relations)


def labelled(dataset: Dataset, split: str) -> np.ndarray:
    """[n, 4] the split's labelled triples; if it has no false ones, with those made for it."""
    given = dataset.held.get(f"{split}_labelled")
    if given is not None and not given[:, 3].all():
        return given
    true = dataset.held[split] if given is None else given[:, :3]
    false = _corrupted(true[is_seen(true)], dataset)
    return np.column_stack(
        [np.vstack([true, false]), np.arange(len(true) + len(false)) < len(true)]
    )


def classification_figures(log_odds: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

    return {
        "accuracy": float(((log_odds > 0) == truth).mean()),
        "f1": float(f1_score(truth, log_odds > 0)),
        "pr_auc": float(average_precision_score(truth, log_odds)),
        "roc_auc": float(roc_auc_score(truth, log_odds)),
    }


def _corrupted(triples: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Each with a new head or tail, of the right type if that gives anything unknown."""
    rng, (entities, relations) = np.random.default_rng(0), dataset.sizes
    made = []
    for attempt in range(2 * _TRIES):
        is_head = rng.random((len(triples), 1)) < 0.5
        tried = np.where(is_head, backwards(triples, relations), triples)
        if attempt < _TRIES:
            tried[:, 2] = dataset.trained.slots.draw(tried[:, 1], rng)
        else:
            tried[:, 2] = rng.integers(entities, size=len(tried))
        tried = np.where(is_head, backwards(tried, relations), tried)
        is_known = dataset.known.contains(tried)
        made.append(tried[~is_known])
        triples = triples[is_known]
    return np.concatenate(made)


def _features(scorer: Scorer, facts: FactIndex, triples: np.ndarray) -> np.ndarray:
    """[triples, 8] each way: the answer's log-share and score; how many are known, and if none."""
    if isinstance(scorer, Judging):
        return scorer.triple_features(triples)
    rivals = None
    if scorer.num_entities > _MOST_RIVALS and not isinstance(scorer, Explainer):
        rivals = np.random.default_rng(0).choice(scorer.num_entities, _MOST_RIVALS, replace=False)
    columns = []
    for way in (triples, backwards(triples, scorer.num_relations)):
        keys, which = np.unique(way[:, 1] * scorer.num_entities + way[:, 0], return_inverse=True)
        queries = np.column_stack(np.divmod(keys, scorer.num_entities)[::-1])
        totals, own = (np.empty(len(part), dtype=np.float32) for part in (queries, triples))
        order = which.argsort()
        starts = which[order].searchsorted(np.arange(len(queries) + 1))
        for rows, scores in score_queries(scorer, queries, rivals):
            totals[rows] = scores.logsumexp(dim=1).cpu().numpy()
            if rivals is None:
                here = order[starts[rows.start] : starts[rows.start + len(scores)]]
                own[here] = scores[which[here] - rows.start, way[here, 2]].cpu().numpy()
        total = totals[which]
        if rivals is not None:
            own = score_triples(scorer, way)
            total = np.logaddexp(own, total + np.log(scorer.num_entities / _MOST_RIVALS))
        count = facts.count(*queries.T)[which]
        columns += [own - total, own, np.log1p(count), count == 0]
    return np.column_stack(columns)
