"""What the models that give reasons have in common: rules, paths and debates."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from reasoning.embedding.facts import FactIndex, backwards, both_ways
from reasoning.embedding.scorer import score_queries
from reasoning.graph import Graph
from reasoning.rules.links import Links
from reasoning.rules.table import Rule

SHOWN = 3  # reasons for an answer
_MOST_SCORES, _LEAST_QUERIES = 6e8, 1000
NO_FACTS = np.zeros((0, 3), dtype=np.int64)


class Reason(NamedTuple):
    kind: str  # "rule", "path", "for", "against", "numbers" or "embedding"
    weight: float
    facts: np.ndarray = NO_FACTS  # [hops, 3] each as it was walked, so perhaps backwards
    rule: Rule | None = None
    numbers: tuple[int, float, float] | None = None  # an attribute, and its value at each end


class Course(NamedTuple):
    """What fitting may use besides the training graph."""

    valid: np.ndarray  # [n, 3] whose names are all seen
    known: FactIndex  # those and the training triples
    folder: Path | None
    keep: Callable[[], None]  # saves the model as the best so far
    restore: Callable[[], None]  # and brings that back

    def valid_queries(self) -> np.ndarray:
        """[n, 3] from both ends. Each is scored against all entities, so a vast graph gets few."""
        most = max(int(_MOST_SCORES / self.known.num_entities), _LEAST_QUERIES) // 2
        rows = np.sort(np.random.default_rng(0).permutation(len(self.valid))[:most])
        return both_ways(self.valid[rows], self.known.num_relations)


class Explainer(nn.Module):
    """A `Scorer` that keeps its graph, and can say why it scores an answer as it does."""

    needs_reasons: ClassVar[bool] = True  # whether an answer with none is no answer
    floats_per_score = 1
    effort = 4
    _anchor: Tensor

    def __init__(self, config: Any, graph: Graph) -> None:
        super().__init__()
        self.config = config
        self.num_entities, self.num_relations = graph.num_nodes, len(graph.edge_vocabulary)
        self.facts = FactIndex(graph.id_triples(), self.num_entities, self.num_relations)
        self.register_buffer("_anchor", torch.zeros(()), persistent=False)

    def new_scores(self, entity: np.ndarray, relation: np.ndarray) -> Tensor:
        """[queries, entities] on a log scale. Those of training facts do not matter."""
        raise NotImplementedError

    def reasons(self, entity: int, relation: int, answers: np.ndarray) -> list[list[Reason]]:
        """For each answer, weightiest first."""
        raise NotImplementedError

    @torch.no_grad()
    def explain(self, triples: np.ndarray, is_backward: np.ndarray | None) -> list[list[Reason]]:
        """Each triple's reasons: from the end that was given, or failing that from the other."""
        results: list[list[Reason]] = [[] for _ in triples]
        reverse = backwards(triples, self.num_relations)
        turns = np.zeros((len(triples), 1), bool) if is_backward is None else is_backward[:, None]
        for asked in (np.where(turns, reverse, triples), np.where(turns, triples, reverse)):
            rows_by_query = defaultdict(list)
            for row, (entity, relation, _) in enumerate(asked.tolist()):
                if not results[row]:
                    rows_by_query[entity, relation].append(row)
            for query, rows in rows_by_query.items():
                for row, reasons in zip(rows, self.reasons(*query, asked[rows, 2]), strict=True):
                    results[row] = reasons
        return results

    @cached_property
    def links(self) -> Links:
        return Links(self.facts)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def scores(self, entity: Tensor, relation: Tensor, candidates: Tensor | None = None) -> Tensor:
        queries = entity.cpu().numpy(), relation.cpu().numpy()
        scores = self.new_scores(*queries)
        row, answer = self.facts.answers(*queries)
        scores[row, answer] = scores.amax(dim=1)[row] + 1  # what it was told comes first
        return scores if candidates is None else scores[:, candidates]

    def triple_scores(self, entity: Tensor, relation: Tensor, answer: Tensor) -> Tensor:
        queries, which = torch.stack([entity, relation], dim=1).unique(dim=0, return_inverse=True)
        found = self._anchor.new_empty(len(entity))
        for rows, scores in score_queries(self, queries.cpu().numpy()):
            is_here = (rows.start <= which) & (which < rows.stop)
            found[is_here] = scores[which[is_here] - rows.start, answer[is_here]]
        return found


@runtime_checkable
class Judging(Protocol):
    """A model that is classified by features of its own, and by nothing else."""

    def triple_features(self, triples: np.ndarray) -> np.ndarray: ...


class Table(nn.Module):
    """An array that is stored with the model, and whose shape is known only after fitting."""

    values: Tensor

    def __init__(self, dtype: torch.dtype = torch.int64) -> None:
        super().__init__()
        self.register_buffer("values", torch.zeros(0, dtype=dtype))
        self.register_load_state_dict_pre_hook(_take_shape)

    @property
    def array(self) -> np.ndarray:
        return self.values.cpu().numpy()

    def fill(self, array: np.ndarray) -> None:
        self.values = torch.from_numpy(array).to(self.values)


def _take_shape(table: Table, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    table.values = table.values.new_empty(state[f"{prefix}values"].shape)


def walked(entities: np.ndarray, relations: np.ndarray | list[int]) -> np.ndarray:
    """[hops, 3] the facts of a path."""
    return np.column_stack([entities[:-1], relations, entities[1:]]).astype(np.int64)
