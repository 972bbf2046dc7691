"""The agent's two courses: reading questions on true graphs, then doubt on detected ones."""

import logging
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from reasoning.graph import Graph
from reasoning.training.loop import train
from scene_graph.builder import SceneBuilder
from scene_graph.describer import Describer, Sighting
from vqa.facts import Facts, gather_facts
from vqa.focus import Mentions
from vqa.generator import QuestionGenerator
from vqa.model import Model, save_model
from vqa.questions import Question
from vqa.ranking import best_text, judge
from vqa.training.config import TrainConfig
from vqa.training.lessons import Lessons
from vqa.training.objective import batch_loss
from vqa.words import Words, stem

log = logging.getLogger(__name__)
_CACHED_FACTS = 20_000
_MOST_REAL_VALIDATION = 5000
_WORD_SAMPLE = 40_000  # questions read to learn which words are familiar


@dataclass(frozen=True)
class Teacher:
    generator: QuestionGenerator
    questions: Sequence[Question]
    held_out: set[str]  # image ids, for choosing which model to keep
    config: TrainConfig
    output: Path

    def teach_on_graphs(self, model: Model, scenes: Mapping[str, Graph]) -> None:
        config, loop, policy = self.config, self.config.loop, model.agent.policy
        gather = lru_cache(_CACHED_FACTS)(
            lambda key: gather_facts(scenes[key], model.agent.ontology)
        )
        lessons, exam = self._split(model, scenes, lambda image_id, _: gather(image_id))
        sample = lessons.draw(
            min(_WORD_SAMPLE, loop.steps * config.batch_size), 0.5, random.Random(0)
        )
        words = {stem(word) for lesson in sample for word in lesson.words}
        model = replace(model, known_words=model.known_words | words)
        warm_steps = int(config.warm_start * loop.steps)

        def loss_at(step: int) -> Tensor:
            batch = lessons.batch(step, config.batch_size, config.real_share, loop.seed)
            return batch_loss(model.agent, batch, config, imitate=step < warm_steps)

        def validate(step: int) -> float | None:
            figure = exam()
            return figure if step > warm_steps else None  # a kept model has finished on reward

        policy.requires_grad_(True).doubt.requires_grad_(False)
        train(
            policy, loss_at, loop, title="agent", validate=validate,
            keep_best=lambda: save_model(model, self.output),
            state_file=self.output / "graphs.state.safetensors",
        )  # fmt: skip

    def teach_on_photos(
        self, model: Model, describer: Describer, sightings: Mapping[str, Sighting]
    ) -> None:
        config, loop, policy = self.config, self.config.photo_loop, model.agent.policy
        model = replace(model, describer=describer)
        builder, mentions = SceneBuilder(describer), Mentions(describer.labels, model.agent.matcher)

        def facts(image_id: str, words: Words) -> Facts:
            scene = builder.build(sightings[image_id], mentions.focus(words))
            return gather_facts(scene, model.agent.ontology)

        lessons, exam = self._split(model, sightings, facts)

        def loss_at(step: int) -> Tensor:
            batch = lessons.batch(step, config.photo_batch_size, config.photo_real_share, loop.seed)
            return batch_loss(model.agent, batch, config, imitate=False)

        policy.eval().requires_grad_(False).doubt.requires_grad_(True)
        train(
            policy.doubt, loss_at, loop, title="doubt", validate=lambda _: exam(),
            keep_best=lambda: save_model(model, self.output),
            state_file=self.output / "photos.state.safetensors",
        )  # fmt: skip

    def _split(
        self, model: Model, image_ids: Collection[str], facts: Callable[[str, Words], Facts]
    ) -> tuple[Lessons, Callable[[], float]]:
        """The lessons, and an exam on held-out images that logs and returns mean accuracy."""
        training, validation = (
            Lessons(part, facts, self.questions, self.generator)
            for part in (
                list(set(image_ids) - self.held_out),
                list(self.held_out.intersection(image_ids)),
            )
        )
        generated = validation.draw(self.config.validation_questions, 0, random.Random(0))
        papers = {
            "real": validation.real(_MOST_REAL_VALIDATION),
            "generated": [lesson for lesson in generated if lesson.truth.answer],
        }

        def exam() -> float:
            marks = []
            for name, paper in papers.items():
                if paper:
                    answers = map(best_text, judge(model.agent, (lesson[:2] for lesson in paper)))
                    right = sum(a == b.truth.answer for a, b in zip(answers, paper, strict=True))
                    marks.append(right / len(paper))
                    log.info(
                        "validation: %.1f%% of %d %s questions", 100 * marks[-1], len(paper), name
                    )
            return sum(marks) / max(len(marks), 1)

        return training, exam
