"""Perception as seen from outside: a photo gives regions, and regions give chances."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from reasoning.graph import Vocabulary
from scene_graph.photo import Photo
from scene_graph.regions import Regions

ACTIVITY = "activity"  # a kind of attribute


@dataclass(frozen=True)
class Labels:
    names: list[str]
    attributes: list[str]
    relations: list[str]
    attribute_kinds: dict[str, list[str]]  # the members of a kind exclude each other
    settings: dict[str, list[str]] = field(default_factory=dict)  # likewise, of the whole scene

    @cached_property
    def kinds(self) -> dict[str, np.ndarray]:
        """Each kind's attributes, by number."""
        attributes = Vocabulary(self.attributes)
        return {kind: attributes.encode(texts) for kind, texts in self.attribute_kinds.items()}

    @cached_property
    def rivals(self) -> Tensor:
        """[attributes, attributes] 1 where they are the same, or share a kind."""
        rivals = np.eye(len(self.attributes), dtype=np.float32)
        for members in self.kinds.values():
            rivals[members[:, None], members] = 1
        return torch.from_numpy(rivals)


class Setting(NamedTuple):
    """What the whole picture shows, as chances by label."""

    places: dict[str, float]  # likeliest first
    attributes: dict[str, float]  # the location and the weather


class RelationScores(NamedTuple):
    logits: Tensor  # [regions * regions, relations] that a person would note each
    offsets: np.ndarray  # [relations] to add, for the chance that it holds
    frequency: Tensor  # [relations] in logs


class Chances(NamedTuple):
    """Of every known label for one photo's regions, likeliest region first."""

    size: tuple[int, int]  # the photo's width and height
    boxes: Tensor  # [regions, 4] as fractions
    presence: Tensor  # [regions]
    embeddings: Tensor  # [regions, width], which a graph carries as its features
    more_names: list[str]  # beyond the labels' own
    names: Tensor  # [regions, all names]
    mention_boosts: Tensor  # [the labels' names] what a logit gains when someone speaks of it
    attributes: Tensor  # [regions, attributes] that a person would note each first
    usual_attributes: Tensor  # the same, from the names alone
    relations: RelationScores
    setting: Setting | None = None
    state: Any = None  # which only the model that made them reads


class NewLabels(NamedTuple):
    """Labels that the model never learned, scored on the same scale as those that it did."""

    names: Sequence[str]
    name_odds: np.ndarray  # [names, regions] against all known names together
    activities: Sequence[str]
    activity_chances: np.ndarray  # [activities, regions]


class Perception(Hashable, Protocol):
    @property
    def labels(self) -> Labels: ...

    def detect(self, photo: Photo) -> Regions: ...

    def classify(self, regions: Regions) -> Chances: ...

    def classify_new(
        self, chances: Chances, names: Sequence[str], activities: Sequence[str]
    ) -> NewLabels: ...

    def look_closer(self, chances: Chances, rows: Sequence[int]) -> Chances:
        """After a slower look at a few regions."""
        ...
