"""Adversarial sets (Minervini et al. 2017): rules as a penalty on an embedding.

An adversary invents entities for which a rule's body scores above its head, and the model pays for
that gap. So a rule shapes the relations' vectors, however few triples bear it out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.embedding.models import Embedding

_SETS, _MOST_SETS = 8, 512  # of entities: for each rule, and in all, in a step
_ASCENTS, _STRIDE = 2, 0.7  # the latter against a vector's length


class Clause(NamedTuple):
    """Atoms of a variable, a relation and a variable. The first follows from the rest."""

    atoms: list[tuple[int, int, int]]


class Adversary:
    def __init__(self, model: Embedding, clauses: Sequence[Clause]) -> None:
        self._model, longest = model, max(len(clause.atoms) for clause in clauses)
        padded = [atoms + atoms[-1:] * (longest - len(atoms)) for (atoms,) in clauses]
        self._atoms = torch.tensor(padded, device=model.device)  # [clauses, atoms, 3]
        self._variables = int(self._atoms[..., ::2].max()) + 1

    def penalty(self) -> Tensor:
        model, count = self._model, min(_SETS * len(self._atoms), _MOST_SETS)
        atoms = self._atoms[torch.randint(len(self._atoms), (count,), device=model.device)]
        entity = torch.randint(model.num_entities, (count * self._variables,), device=model.device)
        vectors = model.vectors(entity).detach().view(count, self._variables, -1)
        lengths = vectors.norm(dim=2, keepdim=True)
        # A reciprocal model asks for heads with vectors of their own, which must obey too.
        is_backward = torch.rand(count, 1, 1, device=model.device) < 0.5 * model.config.reciprocal
        turned = torch.stack([atoms[..., 2], atoms[..., 1] + model.num_relations, atoms[..., 0]], 2)
        atoms = turned.where(is_backward, atoms)
        relations = model.relations(atoms[..., 1].flatten())
        for _ in range(_ASCENTS):
            gaps = self._gaps(atoms, relations.detach(), vectors.requires_grad_())
            [slope] = torch.autograd.grad(gaps.sum(), vectors)
            moved = vectors.detach() + _STRIDE * lengths * F.normalize(slope, dim=2)
            vectors = lengths * F.normalize(moved, dim=2)
        return self._gaps(atoms, relations, vectors).relu().mean()

    def _gaps(self, atoms: Tensor, relations: Tensor, vectors: Tensor) -> Tensor:
        """[sets] the least score in the body, less the head's."""
        model, sets = self._model, torch.arange(len(atoms), device=atoms.device)[:, None]
        first, second = (vectors[sets, atoms[..., end]].flatten(0, 1) for end in (0, 2))
        scores = model.match_pairs(model.query(first, relations), model.target(second))
        head, body = scores.view(atoms.shape[:2]).tensor_split([1], dim=1)
        return body.amin(dim=1) - head[:, 0]
