"""The photos that the server has seen, and what can be asked of them. For one thread at a time."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from reasoning.errors import InputError
from scene_graph.corrections import Correction
from scene_graph.overriding import Overrider
from scene_graph.photo import read_photo
from vqa.evidence import Corrections
from vqa.explain.answers import Answer
from vqa.photo_graphs import Perceived
from vqa.pipeline import Pipeline
from vqa.serve.limits import MAX_PHOTOS
from vqa.text.words import question_words, stems


class UnknownPhotoError(InputError):
    pass


class _Entry(NamedTuple):
    photo: Perceived
    overrider: Overrider


class Album:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._photos = pipeline, pipeline.evidence.graphs
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def add(self, content: bytes) -> str:
        """The photo's id, which only its content decides."""
        if (key := hashlib.sha256(content).hexdigest()[:32]) not in self._entries:
            photo = self._photos.perceive(read_photo(content), remember=False)
            overrider = Overrider(self._photos.graph(photo, ()), self._clash, self._could_mean)
            self._entries[key] = _Entry(photo, overrider)
            if len(self._entries) > MAX_PHOTOS:
                self._entries.popitem(last=False)
        return key

    def preview(self, key: str) -> bytes:
        """A JPEG, upright and without metadata, since browsers cannot show every format."""
        return self._entry(key).photo.regions.jpeg

    def graph(self, key: str, corrections: Sequence[Correction] = ()) -> dict:
        return self._entry(key).overrider.export(corrections)

    def ask(
        self, key: str, question: str, corrections: Sequence[Correction], top_k: int
    ) -> list[Answer]:
        photo, overrider = self._entry(key)
        labels = overrider.touched_labels(corrections)
        made = (
            Corrections(lambda scene: overrider.apply(scene, corrections), labels)
            if corrections
            else None
        )
        return self._pipeline.answer(photo, [question_words(question)], top_k, True, made)[0]

    def _clash(self, first: str, second: str) -> bool:
        kinds = self._pipeline.model.agent.ontology.kinds
        return kinds(first)[0] == kinds(second)[0] != ""

    def _could_mean(self, name: str, label: str) -> bool:
        return stems(name) in self._pipeline.model.agent.matcher.phrases(label)

    def _entry(self, key: str) -> _Entry:
        if key not in self._entries:
            raise UnknownPhotoError("the server does not hold this photo; upload it again")
        self._entries.move_to_end(key)
        return self._entries[key]
