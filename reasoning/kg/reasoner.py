"""A trained model as users ask it: by names, with probabilities."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reasoning.debate.model import Debate
from reasoning.devices import choose_device
from reasoning.embedding.models import Embedding
from reasoning.errors import InputError, checked_top_k
from reasoning.explainer import Explainer
from reasoning.kg.answering import Answerer, Fact
from reasoning.kg.classification import fit_classifier
from reasoning.kg.columns import Layout
from reasoning.kg.completion import likeliest_missing
from reasoning.kg.debating import Dispute
from reasoning.kg.paths import MAX_HOPS, follow
from reasoning.kg.patterns import schema_size
from reasoning.kg.reports import (
    Report,
    classification_report,
    ranking_report,
    validation_use,
    with_data,
)
from reasoning.kg.stored import Trained, load_trained
from reasoning.kg.tables import Data, Record, Table
from reasoning.kg.titles import QUERIES
from reasoning.kg.wording import Wording

log = logging.getLogger(__name__)
BLANK, BACKWARD = "?", "^"


def load(path: str | os.PathLike[str], device: str | None = None) -> "Reasoner":
    return Reasoner(load_trained(Path(path), choose_device(device)))


class Reasoner:
    def __init__(self, trained: Trained) -> None:
        self.trained, self._model, self._dataset = trained, trained.model, trained.dataset
        self._wording = Wording(self._dataset)
        self.entities, self.relations = self._wording.entities, self._wording.relations
        self._answerer = Answerer(trained, self._wording)
        self.gives_reasons = isinstance(self._model, Explainer)

    def evaluate(
        self, data: Data = None, *, split: str = "test", side: str = "both", hops: int = 1,
        columns: Sequence[str] = (), header: bool | None = None,
    ) -> Report:  # fmt: skip
        """Ranking figures, on the model's own held-out triples or on `data`."""
        dataset = with_data(self._dataset, data, Layout(columns, header), split)
        report = ranking_report(self.trained._replace(dataset=dataset), split, side, hops)
        return report | validation_use(self.trained, dataset.held[split])

    def classify(
        self, data: Data = None, *, columns: Sequence[str] = (), header: bool | None = None
    ) -> Report:
        """How well true triples are told from false ones."""
        dataset = with_data(self._dataset, data, Layout(columns, header), "test")
        return classification_report(self.trained._replace(dataset=dataset), data is not None)

    def predict(
        self, head: str, relation: str, tail: str, top_k: int = 10, hide_known: bool = False
    ) -> list[Fact]:
        """The best ways to fill the one "?"; with none, the triple's own probability."""
        query = self._encode((head, relation, tail))
        facts = self._answerer.complete(np.array([query]), checked_top_k(top_k), hide_known)[0]
        if not facts and self.gives_reasons:
            log.warning("no rule or path gives an answer to %r, %r, %r", head, relation, tail)
        return facts

    def predict_all(
        self, queries: Data, top_k: int = 10, hide_known: bool = True, *,
        columns: Sequence[str] = (), header: bool | None = None,
    ) -> Iterator[Fact]:  # fmt: skip
        """Likewise for a file or rows of queries. All are checked before any is answered."""
        table, encoded = Table(queries, QUERIES, Layout(columns, header)), []

        def refuse(_: Record) -> bool:  # leaving it out would renumber the rest
            raise InputError(f"{table.place}: a cell is empty; write {BLANK} for what to fill")

        for record in table.read(QUERIES, table.choose(), refuse) if table.opening.first else ():
            try:
                encoded.append(self._encode(record))
            except InputError as error:
                raise InputError(f"{table.place}: {error}") from error
        step = max(1, 20_000 // checked_top_k(top_k))
        return (
            {"query": number, **fact}
            for start in range(0, len(encoded), step)
            for number, facts in enumerate(
                self._answerer.complete(np.array(encoded[start : start + step]), top_k, hide_known),
                start + 1,
            )
            for fact in facts
        )

    def debate(self, head: str, relation: str, tail: str) -> Dispute:
        """The arguments for and against a triple, and the judge's verdict."""
        model, _, _, classifier = self.trained
        if not isinstance(model, Debate):
            raise InputError(f"a {model.config.model} model cannot debate; train an r2d2 one")
        if min(triple := self._encode((head, relation, tail))) < 0:
            raise InputError(f"a debate is about a whole triple; predict fills a {BLANK}")
        return Dispute(model, classifier, self._wording, np.array(triple))

    def path(self, head: str, *relations: str, top_k: int = 10) -> list[dict[str, Any]]:
        """Where the relations lead in turn, each end with its steps. "^r" reads r backwards."""
        if not 1 <= len(relations) <= MAX_HOPS:
            raise InputError(f"a path has 1 to {MAX_HOPS} relations")
        model, dataset, calibration, _ = self.trained
        chain = list(map(self._directed, relations))
        start = self.entities.find(head)
        trails, chances = follow(model, dataset.known, dataset.false, calibration, start, chain)
        ends = []
        for trail, chance in zip(trails[: checked_top_k(top_k)], chances.tolist(), strict=False):
            steps = np.column_stack([trail[:-1], chain, trail[1:]])
            ends.append(
                {
                    "entity": self.entities.ids[trail[-1]],
                    "label": self.entities.label(trail[-1]),
                    "probability": chance if len(calibration) else None,
                    "known": bool(dataset.known.contains(steps).all()),
                    "via": " > ".join(map(self.entities.label, trail[1:-1])),
                }
            )
        return ends

    def missing(self, relation: str | None = None, top_k: int = 100) -> list[Fact]:
        """The likeliest triples that the data lacks."""
        model, dataset, calibration, _ = self.trained
        wanted = self._wanted(relation)
        found = likeliest_missing(model, dataset, calibration, wanted, checked_top_k(top_k))
        return list(
            filter(self._answerer.is_grounded, self._answerer.facts(*found, len(calibration) > 0))
        )

    def doubtful(self, relation: str | None = None, top_k: int = 100) -> list[Fact]:
        """The stored triples that fit the rest worst. This takes as long as training did."""
        from reasoning.kg.audit import audit

        wanted, top_k = self._wanted(relation), checked_top_k(top_k)
        trained, latent = self.trained, self._embedding("doubtful")
        if latent is not trained.model:
            trained = Trained(
                latent, self._dataset, classifier=fit_classifier(latent, self._dataset)
            )
        triples, odds = audit(trained)
        triples, odds = (part[np.isin(triples[:, 1], wanted)] for part in (triples, odds))
        worst = odds.argsort(kind="stable")[:top_k]
        return self._answerer.facts(triples[worst], odds[worst], len(trained.classifier) > 0)

    def neighbours(self, entity: str, top_k: int = 10) -> list[dict[str, Any]]:
        """The entities whose vectors are most alike, by cosine."""
        number, vectors = self.entities.find(entity), self.vectors()[1]
        lengths = np.linalg.norm(vectors, axis=1).clip(1e-12)
        cosines = vectors @ vectors[number] / lengths / lengths[number]
        order = np.argsort(-cosines, kind="stable")
        return [
            {
                "entity": self.entities.ids[n],
                "label": self.entities.label(n),
                "similarity": float(cosines[n]),
            }
            for n in order[order != number][: checked_top_k(top_k)]
        ]

    @torch.no_grad()
    def vectors(self, relations: bool = False) -> tuple[list[str], np.ndarray]:
        """Ids, and a row for each: of the entities, or of the relations read forwards."""
        ids = (self.relations if relations else self.entities).ids.labels
        model = self._embedding("vectors")
        table = model.relations.weight[: len(ids)] if relations else model.vectors()
        return list(ids), table.detach().cpu().numpy().copy()

    def _wanted(self, relation: str | None) -> Sequence[int]:
        """By default all relations but phrases."""
        return (
            range(schema_size(self._dataset))
            if relation is None
            else [self.relations.find(relation)]
        )

    def _embedding(self, purpose: str) -> Embedding:
        if not isinstance(model := getattr(self._model, "latent", self._model), Embedding):
            name = self._model.config.model
            raise InputError(f"a {name} model has no embedding, which is needed for {purpose}")
        return model

    def _encode(self, query: Sequence[str]) -> list[int]:
        """-1 for the blank."""
        if list(query).count(BLANK) > 1:
            raise InputError(f"only one of head, relation and tail may be {BLANK}")
        kinds = self.entities, self.relations, self.entities
        return [
            -1 if text == BLANK else kind.find(text)
            for text, kind in zip(query, kinds, strict=True)
        ]

    def _directed(self, text: str) -> int:
        if text.startswith(BACKWARD) and text not in self.relations.ids.ids:
            return self.relations.find(text[1:]) + self._model.num_relations
        return self.relations.find(text)
