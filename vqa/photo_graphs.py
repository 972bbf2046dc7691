"""From a photo to the scene graph that a question is put to."""

import hashlib
import logging
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.heap import tidy_heap
from scene_graph.boxes import box_iou
from scene_graph.build import build_graph
from scene_graph.choices import Choices
from scene_graph.perception.interface import Perception
from scene_graph.perception.text_reader import read_text
from scene_graph.photo import Photo, PhotoSource, load_photo
from scene_graph.regions import NameList, Regions
from scene_graph.text import Text
from vqa.agent.checkpoint import Model
from vqa.text.mentions import Mentions
from vqa.text.words import Words, stems

log = logging.getLogger(__name__)

_REMEMBERED_PHOTOS = 16


@dataclass(frozen=True, eq=False)
class Perceived:
    """One photo, ready for questions."""

    regions: Regions
    choices: Choices
    read: Callable[[], list[Text]]  # its text, which is read once and only when it is needed
    affirmed: dict[str, float] = field(default_factory=dict)  # the VLM's chance of yes, by question


class PhotoGraphs:
    def __init__(
        self, model: Model, perception: Perception, name_list: NameList | None = None
    ) -> None:
        self._perception, self._name_list = perception, name_list or NameList()
        labels, agent = perception.labels, model.agent
        synonyms = (text for group in agent.ontology.synonyms.values() for text in group)
        known = model.known_words.union(*(stems(text) for text in synonyms if " " not in text))
        self.mentions = Mentions(labels, agent.matcher, known)
        self._recent: OrderedDict[tuple, Perceived] = OrderedDict()
        agent.encoder.preload([*labels.names, *labels.attributes, *labels.relations])

    def detect(self, photo: Photo) -> Regions:
        tidy_heap()
        return replace(self._perception.detect(photo), name_list=self._name_list)

    def perceive(self, source: PhotoSource | Regions, remember: bool = True) -> Perceived:
        """The costly part, done once for a photo that is asked about again."""
        if isinstance(source, Regions):
            return self._classify(source)
        if not remember:
            return self._classify(self.detect(load_photo(source)))
        if isinstance(source, str | os.PathLike) and os.path.isfile(source):
            return self._remembered(_file_key(Path(source)), lambda: load_photo(source))
        photo = load_photo(source)
        pixels = hashlib.sha256(photo.image.tobytes()).digest()
        return self._remembered((pixels, photo.image.size, photo.size, photo.name), lambda: photo)

    def graph(
        self,
        photo: Perceived,
        words: Words,
        answers: Iterable[str] = (),
        texts: Sequence[Text] = (),
        correct: Callable[[Graph], Graph] | None = None,
    ) -> Graph:
        """With a question's words and a VLM's answers in focus; without words, an overview."""
        chances = photo.choices.chances
        focus = self.mentions.with_answers(
            self.mentions.focus(words, tuple(chances.more_names)), answers
        )
        new = self._perception.classify_new(chances, focus.new_names, focus.new_activities)
        return build_graph(photo.choices, focus, new, texts, correct)

    def for_question(self, photo: Perceived, words: Words) -> Perceived:
        """A stored photo's closed list of names is opened if a question goes beyond it."""
        names, is_closed = photo.regions.name_list
        if not is_closed or not self._goes_beyond(photo, words):
            return photo
        if self._name_list.is_closed:
            _notice("a question names something outside --only-labels, which is never found")
            return photo
        _notice("this store was made with --only-labels; other names are looked for as asked")
        return self._classify(replace(photo.regions, name_list=NameList(names)))

    def _goes_beyond(self, photo: Perceived, words: Words) -> bool:
        focus = self.mentions.focus(words, tuple(photo.choices.chances.more_names))
        listed, nodes = set(photo.regions.name_list.names), photo.choices.nodes
        groups = ([nodes[name] for name in group] for group in focus.name_groups)
        return bool(focus.new_names) or any(map(listed.isdisjoint, groups))

    def look_closer(self, photo: Perceived, boxes: np.ndarray) -> Perceived:
        """After a slower look at a few of its boxes, which are given as fractions."""
        chances = photo.choices.chances
        if not len(boxes) or not len(chances.boxes):
            return photo
        rows = box_iou(torch.from_numpy(boxes), chances.boxes).argmax(dim=1).unique().tolist()
        closer = self._perception.look_closer(chances, rows)
        return replace(photo, choices=photo.choices.revised(self._perception.labels, closer))

    def _classify(self, regions: Regions) -> Perceived:
        if self._name_list.names:
            regions = replace(regions, name_list=self._name_list)
        chances = self._perception.classify(regions)
        read = cache(lambda: read_text(regions.jpeg) if regions.jpeg else [])
        return Perceived(regions, Choices.of(self._perception.labels, chances), read)

    def _remembered(self, key: tuple, photo: Callable[[], Photo]) -> Perceived:
        if key not in self._recent:
            self._recent[key] = self._classify(self.detect(photo()))
            if len(self._recent) > _REMEMBERED_PHOTOS:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]


@cache
def _notice(text: str) -> None:
    log.warning("%s", text)


def _file_key(path: Path) -> tuple:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest(), path.stem
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
