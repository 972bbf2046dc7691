"""Questions about photos and scene graphs, answered with their walks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from reasoning.devices import choose_device
from reasoning.errors import InputError, ModelError, checked_top_k
from reasoning.graph import Graph
from scene_graph.detectors.proposals import Detector
from scene_graph.perception.loading import PerceptionOptions, load_perception
from scene_graph.photo import Photo, PhotoSource
from scene_graph.regions import NameList, Regions
from scene_graph.scene import without_setting
from vqa.agent.agent import Pair
from vqa.agent.checkpoint import Model, load_model, model_file
from vqa.agent.facts import Facts, gather_facts
from vqa.agent.walker import Ranking
from vqa.explain.answers import Answer, no_answer, worded_answers
from vqa.explain.debate import both_sides
from vqa.photo_graphs import Perceived, PhotoGraphs
from vqa.text.name_lists import Names, read_names
from vqa.text.words import Words, question_words

Source = PhotoSource | Regions | Graph
_MOST_CLOSEUPS, _WORTH_A_LOOK = 4, 0.05  # for a question; the latter is a share of its attention


class Pipeline:
    """`Pipeline.from_pretrained()("kitchen.jpg", "What is on the table?")`"""

    def __init__(self, model: Model, options: PerceptionOptions | None = None) -> None:
        self.model = model
        self._options = options or PerceptionOptions()

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str | None = None,
        detector: str | os.PathLike[str] | Detector | None = None,
        detector_weights: str | os.PathLike[str] | None = None,
        detector_classes: Names | None = None,
        labels: Names | None = None,
        only_labels: bool = False,
        careful: bool = False,
        backbone: str | None = None,
        magnifier: str | None = None,
        encoder: str | None = None,
    ) -> Pipeline:
        """The shipped weights, or a checkpoint. The options are those of `vqa-answer`."""
        if only_labels and labels is None:
            raise InputError("--only-labels needs --labels")
        weights = None if detector_weights is None else Path(detector_weights)
        classes = None if detector_classes is None else read_names(detector_classes)
        listed = () if labels is None else tuple(dict.fromkeys(read_names(labels)))
        options = PerceptionOptions(
            detector, weights, classes, backbone, NameList(listed, only_labels), careful, magnifier
        )
        return cls(load_model(model_file(model), choose_device(device), encoder), options)

    def __call__(
        self, image: Source | Sequence[Source], question: str | Sequence[str], top_k: int = 5,
        *, debate: bool = False,
    ) -> Any:  # fmt: skip
        """A list of answers, best first; or, if either argument is a list, a list of those.

        Two lists are taken as pairs. In a list of images, one that cannot be read gets a single
        entry with an `error`, and the rest finish. `debate` adds both sides of a yes/no question.
        """
        checked_top_k(top_k)
        is_many = isinstance(question, (list, tuple, np.ndarray))
        questions = [question_words(text) for text in (question if is_many else [question])]  # type: ignore[arg-type]
        is_batch = isinstance(image, (list, tuple)) or getattr(image, "ndim", 0) == 4
        if not is_batch:
            answers = self._answer(image, questions, top_k, debate)  # type: ignore[arg-type]
            return answers if is_many else answers[0]

        images = list(image)  # type: ignore[arg-type]
        if is_many and len(questions) != len(images):
            raise InputError(f"{len(images)} images and {len(questions)} questions do not pair up")
        results = []
        for position, source in enumerate(images):
            name = os.fspath(source) if isinstance(source, (str, os.PathLike)) else position
            try:
                [ranked] = self._answer(
                    source, [questions[position if is_many else 0]], top_k, debate
                )
            except ModelError:
                raise
            except InputError as error:
                ranked = [{**no_answer(None), "error": str(error)}]
            results.append([{**answer, "image": name} for answer in ranked])
        return results

    def scene_graph(
        self, image: PhotoSource | Regions, question: str | None = None, setting: bool = False
    ) -> Graph:
        """The photo's soft scene graph; given a question, the very graph that it is put to.

        `setting` keeps the object "scene", which has the location and the weather.
        """
        scene = next(
            self.facts(image, [() if question is None else question_words(question)])
        ).scene
        return scene if setting or question is not None else without_setting(scene)

    def facts(
        self, image: Source, questions: Sequence[Words], remember: bool = True
    ) -> Iterator[Facts]:
        """What the agent walks on, for each question. A bad image is refused at once."""
        ontology = self.model.agent.ontology
        if isinstance(image, Graph):
            if image.boxes is None or image.canvas is None:
                raise InputError("a scene graph needs boxes and a canvas")
            return repeat(gather_facts(image, ontology), len(questions))
        if not isinstance(image, (str, os.PathLike, Image.Image, np.ndarray, Photo, Regions)):
            raise InputError(
                f"an image is a path, PIL image, array or Graph, not {type(image).__name__}"
            )
        photo = self.photos.perceive(image, remember)
        facts = (gather_facts(self.photos.graph(photo, words), ontology) for words in questions)
        return self._looking_closer(photo, facts, questions) if self._options.is_careful else facts

    @cached_property
    def photos(self) -> PhotoGraphs:
        """Made on first use, since graphs alone never need it."""
        if self.model.describer is None:
            raise ModelError(
                "this model was trained without photos, so it answers on graphs only; "
                "train it with --images, or with --init from a model that has seen photos"
            )
        perception = load_perception(self._options, self.model.describer, self.model.agent.device)
        return PhotoGraphs(self.model, perception, self._options.name_list)

    def rank(self, pairs: Iterable[Pair], top_k: int = 1) -> Iterator[Ranking]:
        for ranking in self.model.agent.walk(pairs, top_k):
            is_soft = ranking.facts.arena.presence.min() < 1
            yield (
                ranking._replace(answers=self.model.calibrator(ranking.answers))
                if is_soft
                else ranking
            )

    def _looking_closer(
        self, photo: Perceived, facts: Iterator[Facts], questions: Sequence[Words]
    ) -> Iterator[Facts]:
        """A first walk shows which boxes each question turns on."""
        agent = self.model.agent
        for ranking, words in zip(
            agent.walk(zip(facts, questions, strict=True)), questions, strict=True
        ):
            nodes = np.argsort(-ranking.attention, kind="stable")[:_MOST_CLOSEUPS]
            boxes = ranking.facts.arena.boxes[nodes[ranking.attention[nodes] >= _WORTH_A_LOOK]]
            yield gather_facts(
                self.photos.graph(self.photos.look_closer(photo, boxes), words), agent.ontology
            )

    def _answer(
        self, image: Source, questions: Sequence[Words], top_k: int, debate: bool
    ) -> list[list[Answer]]:
        agent, results = self.model.agent, []
        pairs = zip(self.facts(image, questions), questions, strict=True)
        for ranking, words in zip(self.rank(pairs, top_k), questions, strict=True):
            results.append(answers := worded_answers(ranking, words))
            if debate:
                answers[0]["debate"] = both_sides(ranking, words, agent.ontology)
        return results
