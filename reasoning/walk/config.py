"""The walker's shape."""

from dataclasses import dataclass

from reasoning.errors import InputError

POLICIES = ("look-ahead", "history")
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
