"""The scoring functions, by name."""

from reasoning.embedding.models.base import Embedding
from reasoning.embedding.models.bilinear import CP, RESCAL, ComplEx, DistMult, HolE
from reasoning.embedding.models.geometric import MuRP, TransE
from reasoning.embedding.models.neural import ERMLP, NTN, ConvE
from reasoning.embedding.models.rgcn import RGCN

MODELS: dict[str, type[Embedding]] = {
    model.__name__.lower(): model
    for model in (ComplEx, CP, RESCAL, TransE, DistMult, HolE, NTN, ERMLP, ConvE, MuRP, RGCN)
}
