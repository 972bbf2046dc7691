"""What is kept of one photo, in memory or in a store: enough to answer any question about it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_COMMON = ("plain", "boxes", "presence", "jpeg")


class NameList(NamedTuple):
    """A user's object names."""

    names: tuple[str, ...] = ()
    is_closed: bool = False  # whether they replace the model's, not add to them


@dataclass(frozen=True, eq=False)
class Regions:
    size: tuple[int, int]  # the photo's width and height
    boxes: np.ndarray  # [regions, 4] x0 y0 x1 y1 as fractions of the photo, likeliest first
    presence: np.ndarray  # [regions] chance that a person would mark an object here
    features: dict[str, np.ndarray]  # which only the model that made them reads
    proposed: tuple[tuple[str, float], ...] = ()  # another detector's name and score for each box
    name_list: NameList = field(default_factory=NameList)
    jpeg: bytes = b""  # a small copy of the photo; a store of format 1 has none

    def to_arrays(self) -> dict[str, np.ndarray]:
        plain = json.dumps([self.size, self.proposed, self.name_list]).encode()
        common = (
            np.frombuffer(plain, np.uint8),
            self.boxes,
            self.presence,
            np.frombuffer(self.jpeg, np.uint8),
        )
        return self.features | dict(zip(_COMMON, common, strict=True))

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Regions:
        size, proposed, (names, is_closed) = json.loads(arrays["plain"].tobytes())
        return cls(
            (size[0], size[1]),
            arrays["boxes"],
            arrays["presence"],
            {name: array for name, array in arrays.items() if name not in _COMMON},
            tuple(map(tuple, proposed)),
            NameList(tuple(names), is_closed),
            bytes(arrays.get("jpeg", b"")),
        )
