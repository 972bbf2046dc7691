"""From a photo to the scene graph that a question is put to."""

import hashlib
import os
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoning.errors import InputError, ModelError
from reasoning.graph import Graph
from reasoning.heap import tidy_heap
from scene_graph.boxes import box_iou
from scene_graph.builder import SceneBuilder
from scene_graph.closeups import Magnifier
from scene_graph.describer import Describer
from scene_graph.detectors.choose import DetectorChoice, load_detectors
from scene_graph.detectors.proposals import sight_proposals
from scene_graph.focus import OpenNames
from scene_graph.photo import Photo, PhotoSource, load_photo
from scene_graph.sighting import NameList, Sighting
from vqa.agent.checkpoint import Model
from vqa.text.mentions import Mentions
from vqa.text.words import Words, stem, stems

_REMEMBERED_PHOTOS = 16
_MOST_OPEN_NAMES = 8
_BEFORE_A_NOUN = frozenset(
    "a an the any this that these those some many his her their or and".split()
)


class SightOptions(NamedTuple):
    detector: DetectorChoice = DetectorChoice()
    name_list: NameList = NameList()
    is_careful: bool = False
    magnifier: str | None = None  # a local copy of the checkpoint's own


class Seen(NamedTuple):
    """One photo, ready for questions."""

    builder: SceneBuilder
    closeup: Callable[[int], Tensor] | None  # of a box, by its row; None unless being careful


class Sight:
    def __init__(self, model: Model, describer: Describer, options: SightOptions) -> None:
        self._model, self._describer, self._name_list = model, describer, options.name_list
        listed, is_closed = options.name_list
        names = list(dict.fromkeys([*listed, *(() if is_closed else describer.labels.names)]))
        self._backbone, self._detector = load_detectors(
            options.detector, describer, names, model.agent.device
        )
        self._mentions = Mentions(describer.labels, model.agent.matcher)
        self._recent: OrderedDict[tuple, Seen] = OrderedDict()
        self._embed = lru_cache(maxsize=64)(self._backbone.embed_once)
        self._embed_nouns = lru_cache(maxsize=1024)(self._backbone.embed)
        self._magnifier = None
        if options.is_careful:
            if describer.closeups is None:
                raise ModelError("--careful needs a model that was fitted with close-ups")
            name = options.magnifier or describer.config.magnifier
            self._magnifier = Magnifier(name, model.agent.device)
        labels = describer.labels
        model.agent.encoder.preload([*labels.names, *labels.attributes, *labels.relations])

    def sighting(self, photo: Photo) -> Sighting:
        tidy_heap()
        candidates = self._backbone.detect(photo.image)
        if self._detector is None:
            sighting = self._describer.sight(candidates, photo.size)
        else:
            proposals = self._detector.propose(photo)
            sighting = sight_proposals(self._describer, candidates, proposals, photo)
        return sighting._replace(name_list=self._name_list).as_stored()

    def look(self, source: PhotoSource | Sighting, remember: bool = True) -> Seen:
        """The costly part, done once for a photo that is asked about again."""
        if isinstance(source, Sighting):
            if self._magnifier:
                raise ModelError("--careful looks at the photos again, so it cannot use a store")
            return Seen(self._builder(source), None)
        if not remember:
            return self._see(load_photo(source))
        if isinstance(source, str | os.PathLike) and os.path.isfile(source):
            return self._remembered(_file_key(Path(source)), lambda: load_photo(source))
        photo = load_photo(source)
        pixels = hashlib.sha256(photo.image.tobytes()).digest()
        return self._remembered((pixels, photo.image.size, photo.size, photo.name), lambda: photo)

    def scene(self, builder: SceneBuilder, words: Words) -> Graph:
        """The graph with the question's words in focus, its unfamiliar nouns included."""
        more_names = tuple(builder.beliefs.more_names)
        nouns = self._unfamiliar_nouns(words, more_names)
        more = OpenNames(nouns, self._embed_nouns(nouns)) if nouns else None
        return builder.build(self._mentions.focus(words, more_names), more)

    def closer_scene(self, seen: Seen, words: Words, boxes: np.ndarray) -> Graph:
        """The same after a closer look at a few of its boxes, which are given as fractions."""
        builder, closeup = seen
        if closeup and len(boxes):
            rows = (
                box_iou(torch.from_numpy(boxes), builder.beliefs.boxes.boxes).argmax(dim=1).unique()
            )
            closeups = torch.stack([closeup(row) for row in rows.tolist()])
            builder = builder.reconsidered(
                self._describer.reconsider(builder.beliefs, rows, closeups)
            )
        return self.scene(builder, words)

    def _see(self, photo: Photo) -> Seen:
        builder, magnifier = self._builder(self.sighting(photo)), self._magnifier
        if magnifier is None:
            return Seen(builder, None)
        boxes = builder.beliefs.boxes.boxes
        return Seen(builder, cache(lambda row: magnifier.look(photo.image, boxes[row])))

    def _remembered(self, key: tuple, photo: Callable[[], Photo]) -> Seen:
        if key not in self._recent:
            self._recent[key] = self._see(photo())
            if len(self._recent) > _REMEMBERED_PHOTOS:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]

    def _builder(self, sighting: Sighting) -> SceneBuilder:
        if sighting.boxes.embeddings.shape[1] != self._describer.name_texts.shape[1]:
            raise InputError("this photo was stored by a model with another backbone")
        if self._name_list.names:
            sighting = sighting._replace(name_list=self._name_list)
        embed = self._embed_nouns if sighting.proposed else self._embed  # those vary by photo
        beliefs = self._describer.believe(sighting, lambda names: embed(tuple(names)))
        return SceneBuilder(self._describer, beliefs)

    def _unfamiliar_nouns(self, words: Words, more_names: Sequence[str]) -> tuple[str, ...]:
        attributes, familiar = self._describer.labels.attributes, self._familiar
        nouns = {
            word
            for before, word in pairwise(words)
            if word.isalpha()
            and stem(word) not in familiar
            and (before in _BEFORE_A_NOUN or before in attributes or stem(before) not in familiar)
            and not any(stem(word) in stems(name) for name in more_names)
        }
        return tuple(sorted(nouns)[:_MOST_OPEN_NAMES])

    @cached_property
    def _familiar(self) -> frozenset[str]:
        labels, synonyms = self._describer.labels, self._model.agent.ontology.synonyms
        texts = [
            *labels.names,
            *labels.attributes,
            *(t for group in synonyms.values() for t in group),
        ]
        return self._model.known_words.union(*(stems(text) for text in texts if " " not in text))


def _file_key(path: Path) -> tuple:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest(), path.stem
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
