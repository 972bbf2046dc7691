"""Questions about photos and scene graphs, answered with their walks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from reasoning.devices import choose_device
from reasoning.errors import InputError, ModelError, checked_top_k
from reasoning.graph import Graph
from scene_graph.detectors.proposals import Detector
from scene_graph.perception.loading import DEFAULT_VLM, PerceptionOptions, load_perception, load_vlm
from scene_graph.photo import Photo, PhotoSource
from scene_graph.regions import NameList, Regions
from scene_graph.scene import without_setting
from vqa.agent.case import Case
from vqa.agent.checkpoint import Model, load_model, model_file
from vqa.agent.decision import decide
from vqa.evidence import Corrections, PhotoEvidence, graph_cases
from vqa.explain.answers import Answer, plain_answer, worded_answers
from vqa.explain.debate import both_sides
from vqa.explain.description import describe
from vqa.photo_graphs import Perceived, PhotoGraphs
from vqa.text.intents import asks_for_description
from vqa.text.name_lists import Names, read_names
from vqa.text.words import Words, question_words

Source = PhotoSource | Regions | Graph


class Pipeline:
    """`Pipeline.from_pretrained()("kitchen.jpg", "What is on the table?")`"""

    def __init__(self, model: Model, options: PerceptionOptions | None = None) -> None:
        self.model = model
        self._options = options or PerceptionOptions()
        if self._options.vlm and "vlm" not in model.for_photos.rerankers:
            raise ModelError(
                "--vlm needs a model that has learned how far to trust one; this has not"
            )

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
        fast: bool = False,
        careful: bool = False,
        vlm: str | os.PathLike[str] | None = None,
        backbone: str | None = None,
        magnifier: str | None = None,
        encoder: str | None = None,
    ) -> Pipeline:
        """The shipped weights, or a checkpoint. The options are those of `vqa-answer`."""
        if only_labels and labels is None:
            raise InputError("--only-labels needs --labels")
        if fast and (careful or vlm):
            raise InputError(
                "--fast uses the graph alone, so it goes with neither --careful nor --vlm"
            )
        weights = None if detector_weights is None else Path(detector_weights)
        classes = None if detector_classes is None else read_names(detector_classes)
        listed = () if labels is None else tuple(dict.fromkeys(read_names(labels)))
        options = PerceptionOptions(
            detector,
            weights,
            classes,
            backbone,
            NameList(listed, only_labels),
            careful,
            magnifier,
            fast,
            os.fspath(vlm) if vlm else None,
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
            answers = self.answer(image, questions, top_k, debate)  # type: ignore[arg-type]
            return answers if is_many else answers[0]

        images = list(image)  # type: ignore[arg-type]
        if is_many and len(questions) != len(images):
            raise InputError(f"{len(images)} images and {len(questions)} questions do not pair up")
        results = []
        for position, source in enumerate(images):
            name = os.fspath(source) if isinstance(source, (str, os.PathLike)) else position
            try:
                [ranked] = self.answer(
                    source, [questions[position if is_many else 0]], top_k, debate
                )
            except ModelError:
                raise
            except InputError as error:
                ranked = [{**plain_answer(None), "error": str(error)}]
            results.append([{**answer, "image": name} for answer in ranked])
        return results

    def answer(
        self, image: Source | Perceived, questions: Sequence[Words], top_k: int,
        debate: bool = False, corrections: Corrections | None = None,
    ) -> list[list[Answer]]:  # fmt: skip
        """The steps of an answer, for any number of questions about one image."""
        scene = self.perceive(image)  # regions, and the chances of their labels
        asked = [words for words in dict.fromkeys(questions) if not asks_for_description(words)]
        cases = self.gather(scene, asked, corrections)  # the VLM's opinion, the text, the graph
        answers: dict[Words, list[Answer]] = {}
        for decision in decide(self.model, cases, top_k):  # the walks, weighed with the rest
            words, ontology = decision.case.words, self.model.agent.ontology
            answers[words] = worded_answers(decision)  # what each rests on, in words
            if debate:
                sides = (
                    both_sides(decision.ranking, words, ontology) if decision.is_yes_no else None
                )
                answers[words][0]["debate"] = sides
        for words in set(questions) - answers.keys():
            answers[words] = [self._describe(scene, corrections)]
            if debate:
                answers[words][0]["debate"] = None
        return [answers[words] for words in questions]

    def perceive(self, image: Source | Perceived, remember: bool = True) -> Perceived | Graph:
        if isinstance(image, Graph | Perceived):
            return image
        if not isinstance(image, (str, os.PathLike, Image.Image, np.ndarray, Photo, Regions)):
            raise InputError(
                f"an image is a path, PIL image, array or Graph, not {type(image).__name__}"
            )
        return self.evidence.graphs.perceive(image, remember)

    def gather(
        self,
        scene: Perceived | Graph,
        questions: Sequence[Words],
        corrections: Corrections | None = None,
    ) -> Iterator[Case]:
        if isinstance(scene, Graph):
            return graph_cases(self.model.agent, scene, questions)
        return self.evidence.cases(scene, questions, corrections)

    def scene_graph(
        self, image: PhotoSource | Regions, question: str | None = None, setting: bool = False
    ) -> Graph:
        """The photo's soft scene graph; given a question, the very graph that it is put to.

        `setting` keeps the object "scene", which has the location and the weather.
        """
        scene = self.perceive(image)
        if question is not None:
            return next(self.gather(scene, [question_words(question)])).facts.scene
        graph = scene if isinstance(scene, Graph) else self.evidence.graphs.graph(scene, ())
        return graph if setting else without_setting(graph)

    @cached_property
    def evidence(self) -> PhotoEvidence:
        """Made on first use, since graphs alone never need it."""
        model, options, device = self.model.for_photos, self._options, self.model.agent.device
        if model.describer is None:
            raise ModelError(
                "this model was trained without photos, so it answers on graphs only; "
                "train it with --images, or with --init from a model that has seen photos"
            )
        perception = load_perception(options, model.describer, device)
        has_vlm = "vlm" in model.rerankers and not options.is_fast
        return PhotoEvidence(
            model.agent,
            PhotoGraphs(model, perception, options.name_list),
            load_vlm(options.vlm or DEFAULT_VLM, device) if has_vlm else None,
            reads_text=bool(model.rerankers),
            is_careful=options.is_careful,
        )

    def _describe(self, scene: Perceived | Graph, corrections: Corrections | None) -> Answer:
        ontology = self.model.agent.ontology
        if isinstance(scene, Graph):
            return describe(next(self.gather(scene, [()])).facts.scene, ontology)
        graph = self.evidence.graphs.graph(
            scene, (), correct=corrections.apply if corrections else None
        )
        vlm, jpeg = None if corrections else self.evidence.vlm, scene.regions.jpeg
        ask = partial(vlm.ask, jpeg) if vlm and jpeg else None
        return describe(graph, ontology, ask)
