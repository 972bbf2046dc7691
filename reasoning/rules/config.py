"""The predictors' settings. Each but `embedding` is an option of `kg-reason train`."""

from dataclasses import dataclass, field

from reasoning.embedding.config import EmbeddingConfig
from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting
from reasoning.walk.config import check_hops


@dataclass(frozen=True)
class ChainConfig:
    model: str = "rules"
    hops: int = setting(2, "facts on a path, at most")

    def __post_init__(self) -> None:
        check_settings(
            self, "hops", "min_support", "chains", "exits", "dimension", "epochs", "batch_size",
            "learning_rate", "size",
        )  # fmt: skip
        check_hops(self.hops)
        if getattr(self, "min_confidence", 0) > 1:
            raise InputError("min_confidence must be at most 1")


@dataclass(frozen=True)
class MiningConfig(ChainConfig):
    min_support: int = setting(2, "facts that a rule must explain")
    min_confidence: float = setting(0.005, "the least PCA confidence of a rule")


@dataclass(frozen=True)
class RuleConfig(MiningConfig):
    constants: bool = setting(True, "also mine rules that name entities")


@dataclass(frozen=True)
class PraConfig(MiningConfig):
    chains: int = setting(200, "of relations, kept for each relation that is predicted")
    seed: int = setting(0, "of all that is random but the split")


@dataclass(frozen=True)
class KblrnConfig(PraConfig):
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)


@dataclass(frozen=True)
class MixConfig(RuleConfig):
    seed: int = setting(0, "of all that is random but the split")
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)


@dataclass(frozen=True)
class DeepPathConfig(ChainConfig):
    chains: int = setting(200, "of relations, kept for each relation that is predicted")
    exits: int = setting(64, "edges that a walker may take from one entity")
    dimension: int = setting(32, "real numbers in a relation's vector")
    epochs: int = setting(1, "passes over the triples")
    batch_size: int = setting(128, "queries in a step")
    learning_rate: float = setting(0.005, "at its peak")
    seed: int = setting(0, "of all that is random but the split")


@dataclass(frozen=True)
class GaifmanConfig(PraConfig):
    size: int = setting(50, "facts of an entity in a sampled neighbourhood")
    epochs: int = setting(3, "passes over the triples")
    learning_rate: float = setting(0.01, "at its peak")
