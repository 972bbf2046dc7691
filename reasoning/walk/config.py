"""The walkers' shapes."""

from dataclasses import dataclass

from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting

POLICIES = ("look-ahead", "history")
MAX_HOPS = 4  # of a path in a knowledge graph
HEADS = 4  # of the query's transformer and of the GAT


@dataclass(frozen=True)
class WalkerConfig:
    policy: str = "look-ahead"  # or "history", the published walker's LSTM
    steps: int = 4
    width: int = 160
    reader_layers: int = 3
    gat_width: int = 48
    gat_layers: int = 2  # 0 leaves the GAT out
    # The share of training batches without the GAT. It could do a step's work unseen, and then
    # the walk would not show the reason.
    gat_dropout: float = 0.5
    history_width: int = 400  # for the history policy
    beam_width: int = 20  # likewise

    def __post_init__(self) -> None:
        if self.policy not in POLICIES:
            raise InputError(f"policy must be {' or '.join(POLICIES)}, not {self.policy!r}")
        for name in ("width", "gat_width"):
            if getattr(self, name) % HEADS or not getattr(self, name):
                raise InputError(f"the walker's {name} must be a multiple of {HEADS}, above 0")
        if not self.history_width or not self.beam_width:
            raise InputError("the walker's history_width and beam_width must be above 0")


def check_hops(hops: int) -> None:
    if hops > MAX_HOPS:
        raise InputError(f"hops must be at most {MAX_HOPS}")


@dataclass(frozen=True)
class MinervaConfig:
    """Each field is an option of `kg-reason train`."""

    model: str = "minerva"
    hops: int = setting(3, "facts on a path, at most")
    dimension: int = setting(48, "real numbers in a relation's vector")
    exits: int = setting(256, "edges that a walker may take from one entity")
    rollouts: int = setting(8, "walks drawn for each training query")
    beam: int = setting(64, "walks kept when answering")
    epochs: int = setting(10, "passes over the triples")
    batch_size: int = setting(128, "queries in a step")
    learning_rate: float = setting(0.01, "at its peak")
    seed: int = setting(0, "of all that is random but the split")

    def __post_init__(self) -> None:
        check_settings(
            self, "hops", "dimension", "exits", "rollouts", "beam", "epochs", "batch_size",
            "learning_rate",
        )  # fmt: skip
        check_hops(self.hops)
