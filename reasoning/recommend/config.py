"""A recommender's settings. Each is an option of `kg-reason recommend train`."""

from dataclasses import dataclass

from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting

MAX_DIMENSION = 512


@dataclass(frozen=True)
class RecommendConfig:
    model: str = setting(
        "blend", "default: blend", "blend rescom nectr ease mf neighbours overlap popularity"
    )
    encoder: str = setting("mlp", "nectr's", "mlp gnn")
    dimension: int = setting(64, "of rescom's and nectr's vectors")
    cold_start: bool = setting(False, "hold some items out, to be known only by their facts")
    refit: bool = setting(False, "in the end learn from every basket, leaving none to evaluate on")
    seed: int = setting(0, "of the split, and of all else that is random")

    def __post_init__(self) -> None:
        check_settings(self)
        if self.dimension % 2 or not 2 <= self.dimension <= MAX_DIMENSION:
            raise InputError(f"dimension must be an even number from 2 to {MAX_DIMENSION}")
        if self.encoder != "mlp" and self.model != "nectr":
            raise InputError("only nectr has an encoder")
        if self.cold_start and self.refit:
            raise InputError("cold_start holds items out to evaluate on, and refit holds none")
