"""All that was seen of one photo. With the describer, it is enough to answer any question."""

from __future__ import annotations

import json
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scene_graph.backbone import Detections

_HALVED = ("embeddings", "thumbnails")


class NameList(NamedTuple):
    """A user's object names."""

    names: tuple[str, ...] = ()
    is_closed: bool = False  # whether they replace the describer's, not add to them


class Sighting(NamedTuple):
    size: tuple[int, int]  # the photo's width and height
    boxes: Detections  # likeliest first
    presence: Tensor  # [boxes] chance that a person would mark an object here
    proposed: tuple[tuple[str, float], ...] = ()  # another detector's name and score for each box
    name_list: NameList = NameList()

    def to_arrays(self) -> dict[str, np.ndarray]:
        plain = json.dumps([self.size, self.proposed, self.name_list]).encode()
        tensors = {**self.boxes._asdict(), "presence": self.presence}
        arrays = {k: (v.half() if k in _HALVED else v).numpy() for k, v in tensors.items()}
        return arrays | {"plain": np.frombuffer(plain, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Sighting:
        size, proposed, (names, is_closed) = json.loads(arrays["plain"].tobytes())
        *boxes, presence = (
            torch.tensor(arrays[key]).float() for key in (*Detections._fields, "presence")
        )
        return cls(
            (size[0], size[1]), Detections(*boxes), presence,
            tuple(map(tuple, proposed)), NameList(tuple(names), is_closed),
        )  # fmt: skip

    def as_stored(self) -> Sighting:
        """Rounded as a store rounds it, so that a stored photo answers exactly as a new one."""
        return self.from_arrays(self.to_arrays())
