"""From a photo to the scene graph that a question is put to."""

import hashlib
from collections import OrderedDict
from functools import cached_property
from itertools import pairwise

from reasoning.errors import InputError
from reasoning.graph import Graph
from scene_graph.builder import OpenNames, SceneBuilder
from scene_graph.describer import Describer, Sighting
from scene_graph.detector import OwlDetector
from scene_graph.photo import Photo
from vqa.focus import Mentions
from vqa.model import Model
from vqa.words import Words, stem, stems

_REMEMBERED_PHOTOS = 16
_MOST_OPEN_NAMES = 8
_BEFORE_A_NOUN = frozenset(
    "a an the any this that these those some many his her their or and".split()
)


class Sight:
    def __init__(self, model: Model, describer: Describer, detector: str | None = None) -> None:
        config = describer.config
        self._detector = OwlDetector(
            detector or config.detector, config.input_side, model.agent.device
        )
        if self._detector.model.config.projection_dim != describer.name_texts.shape[1]:
            raise InputError(f"--detector {detector}: this model needs a copy of {config.detector}")
        self._model, self._describer = model, describer
        self._builder = SceneBuilder(describer)
        self._mentions = Mentions(describer.labels, model.agent.matcher)
        self._recent: OrderedDict[tuple, Sighting] = OrderedDict()

    def look(self, photo: Photo) -> Sighting:
        """The costly part, done once for a photo that is asked about again."""
        key = (hashlib.sha256(photo.image.tobytes()).digest(), photo.image.size, photo.size)
        if key not in self._recent:
            self._recent[key] = self._describer.look(self._detector.detect(photo.image), photo.size)
            if len(self._recent) > _REMEMBERED_PHOTOS:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]

    def scene(self, sighting: Sighting, words: Words) -> Graph:
        """The graph with the question's words in focus, its unfamiliar nouns included."""
        nouns = self._unfamiliar_nouns(words)
        more = OpenNames(nouns, self._detector.embed(nouns)) if nouns else None
        return self._builder.build(sighting, self._mentions.focus(words), more)

    def _unfamiliar_nouns(self, words: Words) -> list[str]:
        attributes, familiar = self._describer.labels.attributes, self._familiar
        nouns = {
            word
            for before, word in pairwise(words)
            if word.isalpha()
            and stem(word) not in familiar
            and (before in _BEFORE_A_NOUN or before in attributes or stem(before) not in familiar)
        }
        return sorted(nouns)[:_MOST_OPEN_NAMES]

    @cached_property
    def _familiar(self) -> frozenset[str]:
        labels, synonyms = self._describer.labels, self._model.agent.ontology.synonyms
        texts = [
            *labels.names,
            *labels.attributes,
            *(t for group in synonyms.values() for t in group),
        ]
        return self._model.known_words.union(*(stems(text) for text in texts if " " not in text))
