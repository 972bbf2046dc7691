"""Answers as users get them: by names, with probabilities and reasons."""

from typing import NotRequired, TypedDict

import numpy as np

from reasoning.embedding.facts import backwards
from reasoning.embedding.ranking import every_relation, relation_scores
from reasoning.explainer import Explainer
from reasoning.kg.classification import plausibility
from reasoning.kg.completion import best_answers
from reasoning.kg.logistic import sigmoid
from reasoning.kg.patterns import schema_size
from reasoning.kg.stored import Trained
from reasoning.kg.wording import Worded, Wording


class Fact(TypedDict):
    head: str
    relation: str
    tail: str
    probability: float | None  # None if there was too little validation to calibrate on
    known: bool  # whether the data holds it
    head_label: str
    relation_label: str
    tail_label: str
    reasons: NotRequired[list[Worded]]  # from a model that gives them
    query: NotRequired[int]  # in a file of queries, its number from 1


class Answerer:
    def __init__(self, trained: Trained, wording: Wording) -> None:
        self._trained, self._wording = trained, wording
        self._model, self._dataset = trained.model, trained.dataset

    def complete(self, queries: np.ndarray, top_k: int, hide_known: bool) -> list[list[Fact]]:
        """For each of the [n, 3] queries, which have -1 for a blank."""
        model, dataset, calibration, classifier = self._trained
        results: list[list[Fact]] = [[] for _ in queries]

        def add(
            owners: np.ndarray, triples: np.ndarray, odds: np.ndarray, fitted: np.ndarray
        ) -> None:
            facts = self.facts(triples, odds, len(fitted) > 0, queries[owners, 0] < 0)
            for owner, fact in zip(owners, facts, strict=True):
                if queries[owner].min() >= 0 or self.is_grounded(fact):
                    results[owner].append(fact)

        for column in (2, 0):
            rows = np.flatnonzero(queries[:, column] < 0)
            asked = queries[rows] if column else backwards(queries[rows], model.num_relations)
            for answers in best_answers(
                model, dataset.known, dataset.false, asked, top_k, hide_known
            ):
                triples = queries[rows[answers.query]]
                triples[:, column] = answers.entity
                add(rows[answers.query], triples, answers.log_odds(calibration), calibration)
        whole = [(row, queries[row, None]) for row in np.flatnonzero(queries.min(axis=1) >= 0)]
        for row in np.flatnonzero(queries[:, 1] < 0):
            triples = every_relation(queries[row, None], schema_size(dataset))
            triples = triples[np.argsort(-relation_scores(model, triples), kind="stable")]
            is_hidden = dataset.false.contains(triples) | hide_known & dataset.known.contains(
                triples
            )
            whole.append((row, triples[~is_hidden][:top_k]))
        if whole:
            owners = np.concatenate([np.full(len(triples), row) for row, triples in whole])
            triples = np.concatenate([triples for _, triples in whole])
            add(
                owners,
                triples,
                plausibility(model, dataset.trained, classifier, triples),
                classifier,
            )
        return results

    def is_grounded(self, fact: Fact) -> bool:
        """An answer that no rule or path leads to only ties with all the others."""
        needs_reasons = isinstance(self._model, Explainer) and self._model.needs_reasons
        return not needs_reasons or fact["known"] or bool(fact["reasons"])

    def facts(
        self, triples: np.ndarray, odds: np.ndarray, is_calibrated: bool,
        is_backward: np.ndarray | None = None,
    ) -> list[Fact]:  # fmt: skip
        entities, relations = self._wording.entities, self._wording.relations
        known = self._dataset.known.contains(triples)
        odds = np.where(self._dataset.false.contains(triples), -np.inf, odds)
        facts = [
            Fact(
                head=entities.ids[head], relation=relations.ids[relation], tail=entities.ids[tail],
                probability=chance if is_calibrated else None, known=is_known,
                head_label=entities.label(head), relation_label=relations.label(relation),
                tail_label=entities.label(tail),
            )
            for (head, relation, tail), chance, is_known in zip(
                triples.tolist(), sigmoid(odds).tolist(), known.tolist(), strict=True
            )
        ]  # fmt: skip
        if isinstance(self._model, Explainer):
            for fact, reasons in zip(facts, self._model.explain(triples, is_backward), strict=True):
                fact["reasons"] = list(map(self._wording.reason, reasons))
        return facts
