"""The boxes of GQA's object features, as proposals without names."""

import json
from pathlib import Path

import h5py
import torch

from reasoning.errors import InputError, ModelError
from scene_graph.detectors.proposals import Proposals
from scene_graph.photo import Photo

INFO_FILE = "gqa_objects_info.json"


class GqaObjects:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._info = dict(json.loads((folder / INFO_FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"{folder / INFO_FILE}: not readable ({error})") from error

    def propose(self, photo: Photo) -> Proposals:
        if photo.name not in self._info:
            raise InputError(f"{self._folder / INFO_FILE}: no boxes for the image {photo.name!r}")
        try:
            entry = self._info[photo.name]
            path = self._folder / f"gqa_objects_{int(entry['file'])}.h5"
            with path.open("rb") as raw, h5py.File(raw, "r") as file:
                boxes = file["bboxes"][entry["idx"], : entry["objectsNum"]]  # the rest is padding
            return Proposals(
                torch.tensor(boxes) / torch.tensor([entry["width"], entry["height"]] * 2)
            )
        except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._folder}: the boxes of {photo.name} are not readable ({error})"
            ) from error
