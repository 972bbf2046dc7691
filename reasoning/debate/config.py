"""A debate model's settings. Each but the last is an option of `kg-reason train`."""

from dataclasses import dataclass, field

from reasoning.embedding.config import EmbeddingConfig
from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting
from reasoning.walk.config import check_hops

MAX_ROUNDS = 20


@dataclass(frozen=True)
class DebateConfig:
    model: str = "r2d2"
    pretrained: bool = setting(True, "train an embedding first, and argue with its vectors")
    hops: int = setting(3, "facts on a path, at most")
    rounds: int = setting(3, "arguments from each side; with 0 the judge hears none")
    agents: str = setting("trained", "random ones are a baseline", "trained random")
    indirect: bool = setting(False, "hide every fact that joins the head to the tail")
    exits: int = setting(128, "edges that a walker may take from one entity")
    dimension: int = setting(64, "real numbers in an entity's vector")
    epochs: int = setting(10, "passes over the triples")
    batch_size: int = setting(64, "true triples in a step")
    learning_rate: float = setting(0.003, "at its peak")
    seed: int = setting(0, "of all that is random but the split")
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)

    def __post_init__(self) -> None:
        check_settings(self, "hops", "exits", "epochs", "batch_size", "learning_rate")
        check_hops(self.hops)
        if self.rounds > MAX_ROUNDS:
            raise InputError(f"rounds must be at most {MAX_ROUNDS}")
