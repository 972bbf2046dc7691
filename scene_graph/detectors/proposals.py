"""The interface of a detector."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from scene_graph.photo import Photo

LEAST_SCORE = 0.05


class Proposals(NamedTuple):
    boxes: Tensor  # [n, 4] x0 y0 x1 y1 as fractions of the photo, on the CPU
    names: Sequence[str] | None = None
    scores: Tensor | None = None  # [n] from 0 to 1; given with the names


class Detector(Protocol):
    def propose(self, photo: Photo) -> Proposals: ...
