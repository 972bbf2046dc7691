"""Questions about photos and scene graphs, answered with their walks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from PIL import Image

from reasoning.devices import choose_device
from reasoning.errors import InputError
from reasoning.graph import Graph
from scene_graph.photo import Photo, PhotoSource, load_photo
from vqa.answers import Answer, no_answer, worded_answers
from vqa.facts import Facts, gather_facts
from vqa.model import Model, load_model, model_file
from vqa.ranking import judge
from vqa.sight import Sight
from vqa.words import Words, question_words

Source = PhotoSource | Graph


class Pipeline:
    """`Pipeline.from_pretrained()("kitchen.jpg", "What is on the table?")`"""

    def __init__(self, model: Model, detector: str | None = None) -> None:
        self.model = model
        self._detector = detector
        self._sight: Sight | None = None

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str | None = None,
        detector: str | None = None,
        encoder: str | None = None,
    ) -> Pipeline:
        """The shipped weights, or a checkpoint. `detector` and `encoder` name local copies."""
        return cls(load_model(model_file(model), choose_device(device), encoder), detector)

    def __call__(
        self, image: Source | Sequence[Source], question: str | Sequence[str], top_k: int = 5
    ) -> Any:
        """A list of answers, best first; or, if either argument is a list, a list of those.

        Two lists are taken as pairs. In a list of images, one that cannot be read gets a single
        entry with an `error`, and the rest finish.
        """
        if top_k < 1:
            raise InputError(f"top_k must be at least 1, not {top_k}")
        is_many = isinstance(question, (list, tuple, np.ndarray))
        questions = [question_words(text) for text in (question if is_many else [question])]  # type: ignore[arg-type]
        if not isinstance(image, (list, tuple)) and getattr(image, "ndim", 0) != 4:
            answers = self._answer(image, questions, top_k)  # type: ignore[arg-type]
            return answers if is_many else answers[0]

        images = list(image)  # type: ignore[arg-type]
        if is_many and len(questions) != len(images):
            raise InputError(f"{len(images)} images and {len(questions)} questions do not pair up")
        if not all(isinstance(source, Graph) for source in images):
            self.load_sight()  # so that its failure is not taken for one photo's
        results = []
        for position, source in enumerate(images):
            name = os.fspath(source) if isinstance(source, (str, os.PathLike)) else position
            try:
                [ranked] = self._answer(source, [questions[position if is_many else 0]], top_k)
            except InputError as error:
                ranked = [{**no_answer(None), "error": str(error)}]
            results.append([{**answer, "image": name} for answer in ranked])
        return results

    def scene_graph(self, image: PhotoSource, question: str | None = None) -> Graph:
        """The photo's soft scene graph; given a question, the very graph that it is put to."""
        return next(self.facts(image, [() if question is None else question_words(question)])).scene

    def facts(self, image: Source, questions: Sequence[Words]) -> Iterator[Facts]:
        """What the agent walks on, for each question. A bad image is refused at once."""
        ontology = self.model.agent.ontology
        if isinstance(image, Graph):
            if image.boxes is None or image.canvas is None:
                raise InputError("a scene graph needs boxes and a canvas")
            return repeat(gather_facts(image, ontology), len(questions))
        if not isinstance(image, (str, os.PathLike, Image.Image, np.ndarray, Photo)):
            raise InputError(
                f"an image is a path, PIL image, array or Graph, not {type(image).__name__}"
            )
        photo, sight = load_photo(image), self.load_sight()
        sighting = sight.look(photo)
        return (gather_facts(sight.scene(sighting, words), ontology) for words in questions)

    def load_sight(self) -> Sight:
        """Load the detector, if not yet done. Graphs alone never need it."""
        if self._sight is None:
            if self.model.describer is None:
                raise InputError(
                    "this model was trained without photos, so it answers on graphs only; "
                    "train it with --images, or with --init from a model that has seen photos"
                )
            self._sight = Sight(self.model, self.model.describer, self._detector)
        return self._sight

    def _answer(self, image: Source, questions: Sequence[Words], top_k: int) -> list[list[Answer]]:
        pairs = zip(self.facts(image, questions), questions, strict=True)
        return list(map(worded_answers, judge(self.model.agent, pairs, top_k), questions))
