"""A representation's settings. Each is an option of `kg-reason represent`."""

from dataclasses import dataclass

from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting

MAX_DIMENSION = 1024


@dataclass(frozen=True)
class RepresentConfig:
    model: str = setting(
        "gcn",
        "default: gcn; deepwalk if no node has a class; patchy-san for a set of graphs",
        "gcn gat monet mf deepwalk autoencoder ep patchy-san",
    )
    dimension: int = setting(64, "real numbers in a vector")
    labels: int = setting(20, "nodes of each class that a split trains on")
    splits: int = setting(10, "random splits of the nodes, or folds of the graphs")
    seed: int = setting(0, "of all that is random")

    def __post_init__(self) -> None:
        check_settings(self, "labels", "splits")
        if self.dimension % 8 or not 8 <= self.dimension <= MAX_DIMENSION:
            raise InputError(f"dimension must be a multiple of 8, up to {MAX_DIMENSION}")
