"""NECTR (Hildebrandt et al. 2019): RESCAL and a basket autoencoder, which share item vectors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.embedding.models import Embedding
from reasoning.embedding.objective import Objective
from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.method import Method, Weights, sum_rows
from reasoning.recommend.protocol import Scores, hide_half
from reasoning.recommend.rescom import new_factorisation
from reasoning.recommend.shelf import Shelf
from reasoning.seeding import seeded
from reasoning.sparse import ones_at, to_torch
from reasoning.training.loop import LoopConfig, Validation, train
from reasoning.training.order import Epochs

_BASKETS, _PASSES, _LEAST_STEPS = 128, 40, 150
_SNAPSHOTS = 6  # among which validation picks
_FACTORISATION = 0.5  # the weight of its loss


class _Nectr(nn.Module):
    def __init__(self, factorisation: Embedding, shelf: Shelf, encoder: str) -> None:
        super().__init__()
        width, self._items = factorisation.dimension, shelf.num_items
        self.factorisation = factorisation
        self.hidden, self.code = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.convolution = None
        if encoder == "gnn":
            from torch_geometric.nn import SAGEConv

            self.convolution = SAGEConv(width, width)
            (item, _, value), entities = shelf.own_facts.T, factorisation.num_entities
            self._edges = to_torch(
                ones_at(item, value, (self._items, entities)), factorisation.device
            )

    def tables(self) -> tuple[Tensor, Tensor]:
        """The items' vectors: as the encoder reads them, and as they are scored."""
        vectors = self.factorisation.vectors()
        items = vectors[: self._items]
        if self.convolution is None:
            return items, items
        return items + self.convolution((vectors, items), self._edges), items

    def forward(self, baskets: Tensor) -> Tensor:
        read, scored = self.tables()
        pooled = F.dropout(F.normalize(baskets, dim=1) @ read, 0.3, self.training)
        return (pooled + self.code(self.hidden(pooled).relu())) @ scored.T

    def weights(self) -> Weights:
        tensors = dict(zip(("read", "scored"), self.tables(), strict=True))
        for name in ("hidden", "code"):
            tensors |= dict(getattr(self, name).named_parameters(name))
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _scorer(shelf: Shelf, weights: Weights) -> Scores:
    def scores(baskets: np.ndarray) -> np.ndarray:
        pooled = sum_rows(baskets, weights["read"]) / np.sqrt(baskets.sum(axis=1, keepdims=True))
        hidden = (pooled @ weights["hidden.weight"].T + weights["hidden.bias"]).clip(0)
        code = pooled + hidden @ weights["code.weight"].T + weights["code.bias"]
        return code @ weights["scored"].T

    return scores


def _fits(shelf: Shelf, config: RecommendConfig, device: torch.device) -> Iterator[Weights]:
    with seeded(config.seed):
        factorisation, facts = new_factorisation(shelf, config, device)
        model = _Nectr(factorisation, shelf, config.encoder).to(device)
    objective, epochs = (
        Objective(factorisation, facts),
        Epochs(shelf.baskets.shape[0], _BASKETS, config.seed),
    )
    # An item in no basket is no negative, or its facts could never speak for it.
    unmet = torch.from_numpy(np.where(shelf.popularity > 0, 0, -1e4)).float().to(device)

    def loss_at(step: int) -> Tensor:
        whole = shelf.baskets[epochs[step]]
        hidden = whole.copy()
        hidden.data *= hide_half(whole, np.random.default_rng([config.seed, step]))
        shown, wanted = (torch.from_numpy(x.toarray()).to(device) for x in (whole - hidden, hidden))
        log_chances = (model(shown) + unmet - 1e4 * shown).log_softmax(dim=1)
        completion = -(log_chances * wanted).sum() / wanted.sum().clamp(min=1)
        return completion + _FACTORISATION * objective(step)

    steps, snapshots = max(_PASSES * epochs.steps, _LEAST_STEPS), list[Weights]()
    loop = LoopConfig(steps, 0.02, validate_every=-(-steps // _SNAPSHOTS), seed=config.seed)
    keeping = Validation(dict, lambda: snapshots.append(model.weights()))
    train(model, loss_at, loop, title="nectr", validation=keeping)
    return reversed(snapshots)


NECTR = Method(_fits, _scorer)
